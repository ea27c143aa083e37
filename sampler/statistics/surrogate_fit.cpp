// Orthogonal matching pursuit. Each pass adds the terms that best match what is left, among the
// neighbours of those so far, and fits all again by least squares.
#include "sampler/statistics/surrogate_fit.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "kernels/inputs/copula.hpp"
#include "kernels/wide.hpp"
#include "sampler/estimates/dot_product.hpp"

namespace dicemill {
namespace {

using Factors = std::vector<Factor>;
using Values = std::vector<double>;

constexpr std::size_t most_terms = 128, most_candidates = 4096, most_factors = 4;
constexpr std::size_t most_paired_axes = 24;
/// A higher one is mostly in tails that the samples have not seen.
constexpr std::size_t highest_hermite_degree = 5;
/// A term must explain this many times what chance would let it.
constexpr double least_significance = 12;
/// A poorer fit gains little, since Sobol points cope with its smooth part anyway.
constexpr double most_unexplained = 0.02;

double dot_of(const Values& one, const Values& other, std::size_t count) {
  return dicemill::dot_product(one.data(), other.data(), count);
}

class SurrogateFit {
 public:
  SurrogateFit(const std::vector<Axis>& axes, const PlaceRows& places, const Values& values)
      : values_(values), fitted_(values.size() - values.size() / 5) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      are_hermite_.push_back(has_hermite_polynomials(axes[axis]));
      Values& rows = polynomials_.emplace_back(most_degree(axis) * values.size());
      fill_polynomials(are_hermite_[axis], places[axis], rows);
    }
  }

  Surrogate run() {
    choose({});
    for (std::size_t axis = 0;
         axis < are_hermite_.size() && are_hermite_.size() <= most_paired_axes; ++axis)
      offer_neighbours({{axis, 1, are_hermite_[axis]}});
    solve();
    const double whole = held_out_squares();
    double least = most_unexplained * whole;
    Surrogate best;
    while (choose_more() && solve()) {
      if (const double left = held_out_squares(); left < least) {
        least = left;
        best.assign(terms_.begin() + 1, terms_.end());
      }
      if (least < 1e-20 * whole) break;
    }
    return best;
  }

 private:
  [[nodiscard]] std::size_t most_degree(std::size_t axis) const {
    return are_hermite_[axis] ? highest_hermite_degree : highest_degree;
  }

  [[nodiscard]] Values column_of(const Factors& factors) const {
    Values column(values_.size(), 1);
    for (const Factor& factor : factors) {
      const double* row = &polynomials_[factor.axis][(factor.degree - 1) * column.size()];
      for (std::size_t i = 0; i < column.size(); ++i) column[i] *= row[i];
    }
    return column;
  }

  /// Two degrees up too, since an even or odd function lacks every other one.
  void offer_neighbours(const Factors& factors) {
    for (std::size_t axis = 0; axis < are_hermite_.size(); ++axis) {
      for (const std::size_t rise : {1, 2}) {
        Factors next = factors;
        auto own = std::ranges::lower_bound(next, axis, {}, &Factor::axis);
        if (own == next.end() || own->axis != axis)
          own = next.insert(own, {axis, 0, are_hermite_[axis]});
        own->degree += rise;
        if (own->degree > most_degree(axis) || next.size() > most_factors) continue;
        if (candidates_.size() < most_candidates) candidates_.try_emplace(std::move(next), false);
      }
    }
  }

  void choose(const Factors& factors) {
    candidates_[factors] = true;
    terms_.push_back({0, factors});
    const Values& column = columns_.emplace_back(column_of(factors));
    Values& row = products_.emplace_back();
    for (const Values& other : columns_) row.push_back(dot_of(column, other, fitted_));
    matches_.push_back(dot_of(column, values_, fitted_));
    offer_neighbours(factors);
  }

  bool choose_more() {
    const double chance = dot_of(left_, left_, fitted_) / static_cast<double>(fitted_);
    std::vector<std::pair<double, Factors>> gains;
    for (const auto& [factors, is_chosen] : candidates_) {
      if (is_chosen) continue;
      const Values column = column_of(factors);
      const double match = dot_of(column, left_, fitted_);
      const double gain = match * match / dot_of(column, column, fitted_);
      if (gain > least_significance * chance) gains.emplace_back(gain, factors);
    }
    std::ranges::sort(gains, std::greater());
    const std::size_t room =
        std::max(std::min(most_terms, fitted_ / 3), terms_.size()) - terms_.size();
    gains.resize(std::min({gains.size(), room, terms_.size() + 3}));
    for (const auto& [gain, factors] : gains) choose(factors);
    return !gains.empty();
  }

  /// False if the terms are not independent.
  bool solve() {
    inputs::Triangle factor = products_;
    if (inputs::factorise(factor)) return false;
    Values own = matches_;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (factor[i][i] == 0) return false;
      own[i] = (own[i] - dot_of(factor[i], own, i)) / factor[i][i];
    }
    left_ = values_;
    for (std::size_t i = own.size(); i-- > 0;) {
      const double coefficient = terms_[i].coefficient = own[i] / factor[i][i];
      for (std::size_t j = 0; j < i; ++j) own[j] -= factor[i][j] * coefficient;
      for (std::size_t at = 0; at < left_.size(); ++at) left_[at] -= coefficient * columns_[i][at];
    }
    return true;
  }

  [[nodiscard]] double held_out_squares() const {
    const auto first = left_.begin() + static_cast<std::ptrdiff_t>(fitted_);
    return std::inner_product(first, left_.end(), first, 0.0);
  }

  const Values& values_;
  /// So many first samples are fitted, and the rest judge the fit.
  std::size_t fitted_;
  std::vector<bool> are_hermite_;
  /// For each axis, as fill_polynomials has them.
  std::vector<Values> polynomials_;
  /// Whether each is among the terms.
  std::map<Factors, bool> candidates_;

  /// The first is the constant.
  Surrogate terms_;
  std::vector<Values> columns_;
  /// Of the columns with each other, and with the values.
  inputs::Triangle products_;
  Values matches_;
  Values left_;
};

}  // namespace

Surrogate fit_surrogate(const std::vector<Axis>& axes, const PlaceRows& places,
                        const std::vector<double>& values) {
  constexpr std::size_t fewest_fitted_samples = 32;
  if (values.size() < fewest_fitted_samples) return {};
  Surrogate surrogate;
  run_wide([&] { surrogate = SurrogateFit(axes, places, values).run(); });
  return surrogate;
}

}  // namespace dicemill
