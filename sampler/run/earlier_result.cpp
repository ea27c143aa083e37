#include "sampler/run/earlier_result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/base/limits.hpp"

namespace dicemill {
namespace {

/// A new error of up to this many times the earlier one is small enough to notice a wrong result.
constexpr double widest_confirming_error = 3;
/// Relative to the mean: other methods add in another order.
constexpr double rounding_of_means = 1e-14;

/// Three and a half errors for one output, and more where many have a chance to get that far.
double errors_to_contradict(std::size_t outputs) {
  double squared = 12;
  for (; outputs > 1; outputs /= 2) squared += 1.5;
  return std::sqrt(squared);
}

/// Infinite if the samples showed no spread, since they may only have seen too little.
double uncertainty_of(const Estimate& estimate) {
  const double error = estimate.error.value_or(0);
  return error > 0 ? error : std::numeric_limits<double>::infinity();
}

/// The standard library's may differ between machines in the last bit.
double root_sum_of_squares(double one, double other) {
  const double larger = std::max(one, other);
  if (larger == 0) return 0;
  const double ratio = std::min(one, other) / larger;
  return larger * std::sqrt(1 + ratio * ratio);
}

EarlierUse use_of(const OutputEstimate& earlier, const OutputEstimate& now, bool is_settled,
                  double errors_apart) {
  const double before = earlier.error.value_or(0);
  const double error = now.error.value_or(0);
  if (error == 0 && before > 0) return EarlierUse::unconfirmed;
  is_settled &= !now.is_carried_by_few;
  if (std::fabs(now.mean - earlier.mean) > errors_apart * root_sum_of_squares(before, error) +
                                               rounding_of_means * std::fabs(earlier.mean)) {
    // A method that is still searching may have yet to find what the earlier one found.
    const bool may_catch_up = !is_settled && std::fabs(now.mean) < std::fabs(earlier.mean);
    return may_catch_up ? EarlierUse::unconfirmed : EarlierUse::contradicted;
  }
  if (error == 0) return is_settled ? EarlierUse::pooled : EarlierUse::unconfirmed;
  if (before == 0 || earlier.is_carried_by_few) return EarlierUse::unusable;
  return is_settled && error <= widest_confirming_error * before ? EarlierUse::pooled
                                                                 : EarlierUse::unconfirmed;
}

EarlierUse use_of(const Result& earlier, const std::vector<OutputEstimate>& now, bool is_settled) {
  if (now.empty()) return EarlierUse::unconfirmed;
  if (earlier.outputs.size() != now.size()) return EarlierUse::unusable;
  const double errors_apart = errors_to_contradict(now.size());
  EarlierUse use = EarlierUse::pooled;
  for (std::size_t i = 0; i < now.size(); ++i) {
    use = std::max(use, use_of(earlier.outputs[i], now[i], is_settled, errors_apart));
  }
  return use;
}

/// One weight for all, so that outputs, derived values and bins still fit together. It is the best
/// for the output that the earlier result knows least well, and so widens no output's error.
double weight_of_earlier(const Result& earlier, const std::vector<OutputEstimate>& now) {
  double largest = 0;
  for (std::size_t i = 0; i < now.size(); ++i) {
    largest = std::max(largest, earlier.outputs[i].error.value_or(0) / uncertainty_of(now[i]));
  }
  return largest > 0 ? 1 / (1 + largest * largest) : 0;
}

void pool_estimate(const Estimate& earlier, double weight, Estimate& now) {
  now.mean += weight * (earlier.mean - now.mean);
  if (!now.error && !earlier.error) return;
  now.error =
      root_sum_of_squares(weight * earlier.error.value_or(0), (1 - weight) * now.error.value_or(0));
}

void take_estimates(const Result& earlier, Result& later) {
  later.method = earlier.method;
  later.reason = earlier.reason;
  later.names = earlier.names;
  later.outputs = earlier.outputs;
  if (!earlier.bins.empty()) later.bins = earlier.bins;
  later.blind_spot = earlier.blind_spot;
  later.warnings = earlier.warnings;
}

std::string describe_contradiction(const Result& earlier, const std::vector<OutputEstimate>& now) {
  const double errors_apart = errors_to_contradict(now.size());
  std::size_t i = 0;
  while (i + 1 < now.size() &&
         use_of(earlier.outputs[i], now[i], true, errors_apart) != EarlierUse::contradicted) {
    ++i;
  }
  return fmt::format(
      "'{}': the methods of the release that began this run gave {:.6g} ± {:.2g}, and this one's "
      "disagree, so that result is dropped; the older methods may have missed a part of the model",
      earlier.names.at(i), earlier.outputs[i].mean, earlier.outputs[i].error.value_or(0));
}

}  // namespace

EarlierUse pool_if_confirmed(const Result& earlier, std::uint64_t per_item, Findings& findings) {
  const std::uint64_t fewest = per_item > 1 ? limits::fewest_program_calls : limits::fewest_samples;
  const EarlierUse use =
      use_of(earlier, findings.outputs, !findings.is_provisional && findings.samples >= fewest);
  if (use != EarlierUse::pooled) return use;
  const double weight = weight_of_earlier(earlier, findings.outputs);
  for (std::size_t i = 0; i < findings.outputs.size(); ++i) {
    pool_estimate(earlier.outputs[i], weight, findings.outputs[i]);
  }
  findings.samples += earlier.samples / per_item;
  // A run that was killed has left no bins, and the new ones are right by themselves.
  if (!findings.bins || earlier.bins.empty()) return use;
  findings.bins = [own = std::move(findings.bins), before = earlier.bins, weight] {
    std::vector<Estimate> bins = own();
    for (std::size_t i = 0; i < std::min(bins.size(), before.size()); ++i) {
      pool_estimate(before[i], weight, bins[i]);
    }
    return bins;
  };
  return use;
}

bool is_more_precise(const Result& earlier, const std::vector<OutputEstimate>& later) {
  if (earlier.outputs.size() != later.size()) return later.empty();
  int lead = 0;
  for (std::size_t i = 0; i < later.size(); ++i) {
    const double before = uncertainty_of(earlier.outputs[i]);
    const double now = uncertainty_of(later[i]);
    if (before != now) lead += before < now ? 1 : -1;
  }
  return lead > 0;
}

void keep_more_precise(const Result& earlier, Result& later) {
  if (use_of(earlier, later.outputs, false) != EarlierUse::contradicted &&
      is_more_precise(earlier, later.outputs)) {
    take_estimates(earlier, later);
  }
}

void account_for(const Result& earlier, EarlierUse use, bool has_verdict, Result& result) {
  if (use == EarlierUse::contradicted) {
    result.warnings.push_back(describe_contradiction(earlier, result.outputs));
  } else if (use != EarlierUse::pooled && !has_verdict &&
             is_more_precise(earlier, result.outputs)) {
    take_estimates(earlier, result);
    result.warnings.emplace_back(
        "these estimates are from the release that began this run, whose methods may have missed a "
        "part of the model; this release's have not had enough samples to confirm them");
  }
}

}  // namespace dicemill
