#include "sampler/estimates/stopping.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/limits.hpp"
#include "kernels/portable/math.h"
#include "sampler/job/goal.hpp"

namespace dicemill {
namespace {

/// An output that has not varied in this many samples is taken for constant, whatever the target.
constexpr std::uint64_t samples_for_a_constant = 1 << 20;
/// An error that rests on a few samples must beat its target by this much.
constexpr double margin_for_few = 3;
constexpr double errors_from_zero = 3;

}  // namespace

StoppingRule::StoppingRule(const Goal& goal) : time_limit_(goal.time_limit_seconds) {
  const Goal full = with_defaults(goal);
  rel_error_ = full.rel_error.value_or(0);
  abs_error_ = full.abs_error.value_or(0);
  budget_ = full.samples.value_or(0);
}

double StoppingRule::tolerance(const OutputEstimate& estimate) const {
  return std::max(abs_error_, rel_error_ * estimate.size.value_or(std::fabs(estimate.mean)));
}

bool StoppingRule::falls_short(const OutputEstimate& target, std::uint64_t samples) const {
  if (target.was_always_zero) return false;
  if (!target.error) return true;
  if (*target.error == 0) {
    // What never happened in n samples may still happen 3 times in n.
    return samples < samples_for_a_constant && 3 * target.size.value_or(std::fabs(target.mean)) >
                                                   tolerance(target) * static_cast<double>(samples);
  }
  return *target.error * (target.is_carried_by_few ? margin_for_few : 1) > tolerance(target);
}

std::optional<Status> StoppingRule::judge(const std::vector<OutputEstimate>& targets,
                                          std::uint64_t samples) const {
  if (!has_target() || samples < limits::fewest_samples) return std::nullopt;
  std::size_t always_zero = 0;
  for (const OutputEstimate& target : targets) {
    if (falls_short(target, samples)) return std::nullopt;
    if (target.was_always_zero) ++always_zero;
  }
  if (always_zero == targets.size()) return std::nullopt;  // keep looking
  return always_zero == 0 ? Status::converged : Status::inconclusive;
}

bool StoppingRule::is_lost_in_zero(const OutputEstimate& target, std::uint64_t samples,
                                   double rate) const {
  if (!target.error || *target.error == 0 || target.is_carried_by_few || abs_error_ > 0 ||
      target.size || samples < limits::fewest_samples ||
      std::fabs(target.mean) > errors_from_zero * *target.error) {
    return false;
  }
  const double growth = static_cast<double>(budget_) / static_cast<double>(samples);
  const double last_error = *target.error / dm_pow(std::max(growth, 1.0), rate);
  return last_error > rel_error_ * (std::fabs(target.mean) + errors_from_zero * *target.error);
}

double StoppingRule::shortfall(const std::vector<OutputEstimate>& targets) const {
  double worst = 0;
  for (const OutputEstimate& target : targets) {
    if (target.error) worst = std::max(worst, *target.error / tolerance(target));
  }
  return worst;
}

}  // namespace dicemill
