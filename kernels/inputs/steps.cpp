#include "kernels/inputs/steps.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/inputs/curve_fit.hpp"
#include "kernels/inputs/quantile_table.hpp"

namespace dicemill::inputs {
namespace {

/// The share of the variance that may be lost within one joined step.
constexpr double most_lost_variance = 3e-9;

/// The probability of a score between two others, from the tail that keeps it precise.
double normal_mass(double from, double to) {
  const double sign = from < 0 ? -1 : 1;
  return sign * (dm_erfc(sign * from * DM_SQRT_HALF) - dm_erfc(sign * to * DM_SQRT_HALF)) / 2;
}

/// Scores between which the table's value hardly changes. A curve can jump only between its pieces.
std::vector<double> starts_of_steps(const double* table) {
  const std::span pieces(table + DM_TABLE_HEAD, static_cast<std::size_t>(table[DM_PIECES]));
  std::vector<double> starts(pieces.begin(), pieces.end());
  if (static_cast<int>(table[DM_TABLE_FORM]) == DM_STEPS) return starts;
  // The far tails hold little of the variance, and get fewer.
  constexpr int per_unit = 256, furthest = 37 * per_unit;
  for (int i = -furthest; i <= furthest; i += std::abs(i) < 6 * per_unit ? 1 : 8)
    starts.push_back(static_cast<double>(i) / per_unit);
  std::ranges::sort(starts);
  return starts;
}

/// One for each value, as the table gives it.
Steps plain_steps(const double* table) {
  const std::vector<double> starts = starts_of_steps(table);
  Steps steps;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const bool is_last = i + 1 == starts.size();
    const double mass = normal_mass(starts[i], is_last ? HUGE_VAL : starts[i + 1]);
    if (!(mass > 0)) continue;
    const double value = value_in(table, is_last ? starts[i] : (starts[i] + starts[i + 1]) / 2);
    if (steps.empty() || value != steps.back().value) steps.push_back({starts[i], 0, value});
    steps.back().mass += mass;
  }
  return steps;
}

void standardise(Steps& steps) {
  // Measured from a usual value and scaled first, so that the sums neither cancel nor overflow.
  const double origin = std::ranges::max(steps, {}, &Step::mass).value;
  double largest = 0, mean = 0, variance = 0;
  for (const Step& step : steps)
    largest = std::max(largest, std::fabs(step.value - origin) * std::sqrt(step.mass));
  for (Step& step : steps) mean += step.mass * (step.value = (step.value - origin) / largest);
  for (const Step& step : steps) variance += step.mass * (step.value - mean) * (step.value - mean);
  for (Step& step : steps) step.value = (step.value - mean) / std::sqrt(variance);
}

Steps joined(const Steps& steps) {
  Steps fewer = {steps.front()};
  double lost = 0;
  for (const Step& step : std::span(steps).subspan(1)) {
    Step& last = fewer.back();
    const double rise = step.value - last.value, share = step.mass / (last.mass + step.mass);
    lost += last.mass * share * rise * rise;
    if (lost < most_lost_variance) {
      last = {last.start, last.mass + step.mass,
              last.mass / (last.mass + step.mass) * last.value + share * step.value};
    } else {
      fewer.push_back(step);
      lost = 0;
    }
  }
  return fewer;
}

/// The integral of an input's value over the probability above a score.
class PartialMeans {
 public:
  explicit PartialMeans(const Steps& steps) : steps_(steps), at_starts_(steps.size() + 1) {
    // The whole integral is 0, so each is summed from the nearer end.
    for (std::size_t i = 1; i < steps.size() && steps[i].start < 0; ++i)
      at_starts_[i] = at_starts_[i - 1] - steps[i - 1].mass * steps[i - 1].value;
    for (std::size_t i = steps.size() - 1; i > 0 && steps[i].start >= 0; --i)
      at_starts_[i] = at_starts_[i + 1] + steps[i].mass * steps[i].value;
  }

  [[nodiscard]] double above(double score) const {
    const auto next =
        std::ranges::upper_bound(steps_.begin() + 1, steps_.end(), score, {}, &Step::start);
    const auto i = static_cast<std::size_t>(next - steps_.begin()) - 1;
    const Step& step = steps_[i];
    if (score < 0) return at_starts_[i] - step.value * normal_mass(step.start, score);
    return at_starts_[i + 1] +
           step.value * normal_mass(score, next == steps_.end() ? HUGE_VAL : next->start);
  }

 private:
  const Steps& steps_;
  std::vector<double> at_starts_;
};

}  // namespace

Steps steps_of(const double* table, bool of_ranks) {
  Steps steps = plain_steps(table);
  if (steps.size() < 2) return {};
  if (of_ranks) {
    double below = 0;
    for (Step& step : steps) step.value = (below += step.mass) - step.mass / 2;
  }
  standardise(steps);
  steps = joined(steps);
  standardise(steps);
  return steps;
}

bool has_ties(const double* table) {
  return std::ranges::max(plain_steps(table), {}, &Step::mass).mass > 0.002;
}

// The second score is of_scores * the first + spread * an independent one. For each value of that,
// both inputs are step functions of the first score, and their covariance is a sum over the jumps.
double correlation_of_steps(const Steps& first, const Steps& second, double of_scores) {
  const PartialMeans means(first);
  const double spread = std::sqrt((1 - of_scores) * (1 + of_scores));
  constexpr int per_unit = 32;
  const int furthest = spread == 0 ? 0 : 7 * per_unit;
  double sum = 0, weights = 0;
  for (int i = -furthest; i <= furthest; ++i) {
    const double own = static_cast<double>(i) / per_unit, weight = dm_exp(-0.5 * own * own);
    weights += weight;
    for (std::size_t j = 1; j < second.size(); ++j) {
      sum += weight * (second[j].value - second[j - 1].value) *
             means.above((second[j].start - spread * own) / of_scores);
    }
  }
  return std::copysign(1, of_scores) * sum / weights;
}

}  // namespace dicemill::inputs
