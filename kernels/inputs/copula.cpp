#include "kernels/inputs/copula.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "kernels/inputs/curve_fit.hpp"
#include "kernels/inputs/quantile_table.hpp"

namespace dicemill::inputs {
namespace {

constexpr int furthest_score = 37;
constexpr int places_per_unit = 64;
constexpr std::size_t smooth_terms = 128;
/// A series that may be further off than this gives way to the steps.
constexpr double series_tolerance = 1e-5;
/// A refusal rounds the limits to four decimals, and what it states must be allowed.
constexpr double rounding_of_limits = 5.1e-5;

using Series = std::vector<double>;

/// Far out, a density underflows and a polynomial overflows, so each carries this root.
double root_of_density(double score) {
  return dm_exp(-0.25 * score * score - DM_LOG_SQRT_TWO_PI / 2);
}

/// For each degree from 0, the sum of weight * root of the density * Hermite polynomial.
std::vector<double> hermite_sums(std::span<const double> scores, std::span<const double> weights,
                                 std::size_t degrees) {
  std::vector<double> sums(degrees), now(scores.size()), before(scores.size());
  std::ranges::transform(scores, now.begin(), root_of_density);
  for (std::size_t degree = 0; degree < degrees; ++degree) {
    sums[degree] = std::inner_product(now.begin(), now.end(), weights.begin(), 0.0);
    const double root = std::sqrt(degree), inverse = 1 / std::sqrt(degree + 1);
    for (std::size_t i = 0; i < scores.size(); ++i)
      before[i] = (scores[i] * now[i] - root * before[i]) * inverse;
    std::swap(now, before);
  }
  return sums;
}

std::optional<Series> series_of_curve(const double* table, bool of_ranks) {
  const auto value_at = [&](double score) {
    return of_ranks ? normal_tails(score).lower : value_in(table, score);
  };
  std::vector<double> scores, weights;
  const double median = value_at(0);
  double largest = 0;
  for (int i = -furthest_score * places_per_unit; i <= furthest_score * places_per_unit; ++i) {
    const double score = scores.emplace_back(static_cast<double>(i) / places_per_unit);
    weights.push_back((value_at(score) - median) * root_of_density(score));
    largest = std::max(largest, std::fabs(weights.back()));
  }
  if (largest == 0) return std::nullopt;
  double squares = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    weights[i] /= largest;
    if (std::fabs(scores[i]) > 25 && std::fabs(weights[i]) > 0.01) return std::nullopt;
    squares += weights[i] * weights[i] / places_per_unit;
    weights[i] /= places_per_unit;
  }
  const std::vector<double> sums = hermite_sums(scores, weights, smooth_terms);
  const double variance = squares - sums[0] * sums[0];
  if (!(variance > 0)) return std::nullopt;
  Series terms(sums.begin() + 1, sums.end());
  for (double& term : terms) term /= std::sqrt(variance);
  while (terms.size() > 1 && std::fabs(terms.back()) < 1e-12) terms.pop_back();
  return terms;
}

// By parts, each coefficient is a sum over the jumps. They fall off slowly, so many are needed.
Series series_of_steps(const Steps& steps) {
  std::vector<double> starts, jumps;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    starts.push_back(steps[i].start);
    jumps.push_back((steps[i].value - steps[i - 1].value) * root_of_density(steps[i].start));
  }
  Series terms = hermite_sums(
      starts, jumps, std::clamp<std::size_t>((1 << 20) / steps.size(), smooth_terms, 1 << 14));
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] /= std::sqrt(i + 1);
  return terms;
}

// Mehler's formula.
double correlation_at(const Series& first, const Series& second, double of_scores) {
  double sum = 0, power = 1;
  for (std::size_t i = 0; i < std::min(first.size(), second.size()) && std::fabs(power) > 1e-17;
       ++i)
    sum += first[i] * second[i] * (power *= of_scores);
  return sum;
}

/// The root of the variance that the first so many terms leave out.
double left_out_of(const Series& terms, std::size_t count) {
  const double* all = terms.data();
  return std::sqrt(std::max(1 - std::inner_product(all, all + count, all, 0.0), 0.0));
}

// By the Cauchy-Schwarz inequality.
bool is_series_enough(const Series& first, const Series& second, double of_scores) {
  const std::size_t count = std::min(first.size(), second.size());
  const double power = dm_pow(std::fabs(of_scores), static_cast<double>(count));
  return power < series_tolerance ||
         power * left_out_of(first, count) * left_out_of(second, count) < series_tolerance;
}

double correlation_at(const Expansion& first, const Expansion& second, double of_scores) {
  return is_series_enough(first.terms, second.terms, of_scores)
             ? correlation_at(first.terms, second.terms, of_scores)
             : correlation_of_steps(first.steps, second.steps, of_scores);
}

}  // namespace

std::optional<Expansion> expansion_of(const double* table, bool of_ranks) {
  Steps steps = steps_of(table, of_ranks);
  if (steps.empty()) return std::nullopt;
  if (static_cast<int>(table[DM_TABLE_FORM]) != DM_STEPS) {
    std::optional<Series> terms = series_of_curve(table, of_ranks);
    if (!terms) return std::nullopt;
    // A curve may have jumps too, which that series' grid is too coarse for, or tied ranks.
    const bool is_smooth = of_ranks ? !has_ties(table) : left_out_of(*terms, terms->size()) < 3e-3;
    if (is_smooth) return Expansion{std::move(*terms), std::move(steps)};
  }
  return Expansion{series_of_steps(steps), std::move(steps)};
}

Bounds attainable_correlations(const Expansion& first, const Expansion& second) {
  return {correlation_at(first, second, -1), correlation_at(first, second, 1)};
}

std::optional<double> correlation_of_scores(const Expansion& first, const Expansion& second,
                                            double wanted) {
  if (wanted == 0) return 0;
  const double end = std::copysign(1, wanted);
  const double beyond = end * (wanted - correlation_at(first, second, end));
  if (beyond > rounding_of_limits) return std::nullopt;
  if (beyond > -1e-12) return end;
  double found = 0;
  for (int halvings = 1; halvings <= 50; ++halvings) {
    const double miss = correlation_at(first, second, found) - wanted;
    // The steps are slow, and no more precise than this.
    if (std::fabs(miss) < series_tolerance && !is_series_enough(first.terms, second.terms, found))
      break;
    found += std::ldexp(miss < 0 ? 1 : -1, -halvings);
  }
  return found;
}

std::optional<std::size_t> factorise(Triangle& matrix) {
  constexpr double rounding = 1e-10;
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    std::vector<double>& row = matrix[i];
    for (std::size_t j = 0; j <= i; ++j) {
      const double* above = matrix[j].data();
      const double rest = row[j] - std::inner_product(above, above + j, row.begin(), 0.0);
      if (j == i) {
        if (rest < -rounding) return i;
        row[j] = rest > rounding ? std::sqrt(rest) : 0;
      } else {
        // An input may follow from the earlier ones, and then adds nothing of its own.
        if (above[j] == 0 && rest * rest > rounding) return i;
        row[j] = above[j] == 0 ? 0 : rest / above[j];
      }
    }
  }
  return std::nullopt;
}

}  // namespace dicemill::inputs
