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

std::optional<Expansion> normalised(Expansion terms, double variance) {
  if (!(variance > 0)) return std::nullopt;
  for (double& term : terms) term /= std::sqrt(variance);
  while (terms.size() > 1 && std::fabs(terms.back()) < 1e-12) terms.pop_back();
  return terms;
}

std::optional<Expansion> expansion_of_curve(const double* table, bool of_ranks) {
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
  return normalised({sums.begin() + 1, sums.end()}, squares - sums[0] * sums[0]);
}

// By parts, each coefficient is a sum over the jumps. They fall off slowly, so many are needed.
std::optional<Expansion> expansion_of_steps(const double* table, bool of_ranks) {
  const auto count = static_cast<std::size_t>(table[DM_PIECES]);
  const std::span starts(table + DM_TABLE_HEAD, count);
  std::vector<double> masses(count), values(count), jumps(count);
  double mean = 0, variance = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Tails from = normal_tails(starts[i]);
    const Tails to = normal_tails(i + 1 < count ? starts[i + 1] : HUGE_VAL);
    masses[i] = starts[i] < 0 ? to.lower - from.lower : from.upper - to.upper;
    values[i] = of_ranks ? (from.lower + to.lower) / 2
                         : starts.data()[count + i] / (table[DM_MOST] - table[DM_LEAST]);
    if (i > 0) jumps[i] = (values[i] - values[i - 1]) * root_of_density(starts[i]);
    mean += masses[i] * values[i];
  }
  for (std::size_t i = 0; i < count; ++i)
    variance += masses[i] * (values[i] - mean) * (values[i] - mean);
  Expansion terms = hermite_sums(starts, jumps,
                                 std::clamp<std::size_t>((1 << 20) / count, smooth_terms, 1 << 14));
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] /= std::sqrt(i + 1);
  return normalised(std::move(terms), variance);
}

// Mehler's formula.
double correlation_at(const Expansion& first, const Expansion& second, double of_scores) {
  double sum = 0, power = 1;
  for (std::size_t i = 0; i < std::min(first.size(), second.size()) && std::fabs(power) > 1e-17;
       ++i)
    sum += first[i] * second[i] * (power *= of_scores);
  return sum;
}

double left_out_of(const Expansion& terms) {
  return std::sqrt(std::max(1 - correlation_at(terms, terms, 1), 0.0));
}

}  // namespace

std::optional<Expansion> expansion_of(const double* table, bool of_ranks) {
  return static_cast<int>(table[DM_TABLE_FORM]) == DM_STEPS ? expansion_of_steps(table, of_ranks)
                                                            : expansion_of_curve(table, of_ranks);
}

Bounds attainable_correlations(const Expansion& first, const Expansion& second) {
  return {correlation_at(first, second, -1), correlation_at(first, second, 1)};
}

std::optional<double> correlation_of_scores(const Expansion& first, const Expansion& second,
                                            double wanted) {
  const Bounds range = attainable_correlations(first, second);
  const double doubt = left_out_of(first) * left_out_of(second) + 1e-9;
  if (wanted < range.low - doubt || wanted > range.high + doubt) return std::nullopt;
  if (wanted <= range.low + 1e-12 || wanted >= range.high - 1e-12) return std::copysign(1, wanted);
  double found = 0;
  for (int halvings = 1; halvings <= 50 && wanted != 0; ++halvings)
    found += std::ldexp(correlation_at(first, second, found) < wanted ? 1 : -1, -halvings);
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
