#include "dicemill/differences.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "sampler/estimates/deviations.hpp"
#include "sampler/job/sweep.hpp"

namespace dicemill {
namespace {

/// Of the points' own spread. Below this, the difference was the same in all replicates.
constexpr double least_spread_of_a_difference = 1e-10;
/// Of the larger mean: the model's own rounding does not cancel.
constexpr double rounding_of_a_difference = 0x1p-51;

/// One point's side of a difference.
struct Term {
  Estimate estimate{NAN};
  std::span<const double> deviations = {};
};

/// `guess` saves the search, since points nearly always have the same names.
std::optional<Term> term_of(const Result& point, const std::string& name, std::size_t guess) {
  const bool is_right = guess < point.names.size() && point.names[guess] == name;
  const auto index =
      is_right
          ? guess
          : static_cast<std::size_t>(std::ranges::find(point.names, name) - point.names.begin());
  if (index >= point.outputs.size()) return std::nullopt;
  Term term{{point.outputs[index].mean, point.outputs[index].error}};
  if (index < point.deviations.size()) term.deviations = point.deviations[index];
  return term;
}

/// The part of an error that its paired deviations do not show.
double unpaired_part(double error, double spread) {
  return spread < error ? error * std::sqrt(1 - spread / error * (spread / error)) : 0;
}

// Of another point's replicates, only the one in the same place can share a replicate's draws. So
// the differences of such pairs give the error whatever they share, and also if they share nothing.
double spread_of_pairs(std::span<const double> from, std::span<const double> to) {
  std::vector<double> pairs(to.begin(), to.end());
  pairs.resize(std::max(from.size(), to.size()));
  for (std::size_t i = 0; i < from.size(); ++i) pairs[i] -= from[i];
  widen_for_skew(pairs);
  // A few samples may carry a difference, and a run may have met too few. So the largest counts
  // twice.
  double largest = 0;
  for (const double each : pairs) largest = std::max(largest, std::fabs(each));
  pairs.push_back(largest);
  return length_of(pairs);
}

Estimate difference_of(const Term& from, const Term& to) {
  const double mean = to.estimate.mean - from.estimate.mean;
  if (!from.estimate.error || !to.estimate.error) return {mean, std::nullopt};
  const std::array errors{*from.estimate.error, *to.estimate.error};
  const std::array spreads{length_of(from.deviations), length_of(to.deviations)};

  const double spread = spread_of_pairs(from.deviations, to.deviations);
  const double left = spread / length_of(spreads);
  // Where all pairs agree, it may be that no sample fell between the two places of a jump.
  if (spreads[0] == 0 || spreads[1] == 0 || left < least_spread_of_a_difference)
    return {mean, length_of(errors)};

  // What the samples did not show, such as a tail, is taken to cancel as well as what they did.
  const std::array unpaired{unpaired_part(errors[0], spreads[0]),
                            unpaired_part(errors[1], spreads[1])};
  const double size = std::max(std::fabs(from.estimate.mean), std::fabs(to.estimate.mean));
  return {mean, length_of(std::array{spread, left * length_of(unpaired), unpaired[1] - unpaired[0],
                                     rounding_of_a_difference * size})};
}

Estimate slope_of(const Estimate& difference, double step) {
  if (step == 0) return {NAN};
  Estimate slope{difference.mean / step};
  if (difference.error) slope.error = *difference.error / std::fabs(step);
  return slope;
}

std::vector<Change> changes_between(const Result& from, const Result& to, double step) {
  std::vector<Change> changes;
  for (std::size_t i = 0; i < from.names.size(); ++i) {
    const std::string& name = from.names[i];
    const auto first = term_of(from, name, i), second = term_of(to, name, i);
    if (!first || !second) continue;
    const Estimate difference = difference_of(*first, *second);
    changes.push_back({name, difference, slope_of(difference, step)});
  }
  return changes;
}

}  // namespace

Estimate difference_between(const Result& from, const Result& to, const std::string& name) {
  return difference_of(term_of(from, name, 0).value_or(Term{}),
                       term_of(to, name, 0).value_or(Term{}));
}

std::vector<SweepStep> differences_of(const JobResult& all) {
  std::vector<SweepStep> found;
  // The last parameter changes fastest.
  std::size_t stride = count_points(all.job.sweep);
  for (std::size_t parameter = 0; parameter < all.job.sweep.size(); ++parameter) {
    const std::vector<double>& values = all.job.sweep[parameter].values;
    stride /= values.size();
    for (std::size_t from = 0, to = stride; to < all.points.size(); ++from, ++to) {
      const std::size_t at = from / stride % values.size();
      if (at + 1 == values.size()) continue;
      const double step = values[at + 1] - values[at];
      found.push_back(
          {parameter, from, to, changes_between(all.points[from], all.points[to], step)});
    }
  }
  return found;
}

}  // namespace dicemill
