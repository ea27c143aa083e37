#include "sampler/stopping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sampler/limits.hpp"

namespace dicemill {
namespace {

constexpr double default_rel_error = 1e-3;
constexpr std::uint64_t default_budget = 10'000'000'000;

/// An error from fewer samples than this ends no run.
constexpr std::uint64_t fewest_samples = 256;
/// An output that has not varied in this many samples is taken for constant, whatever the target.
constexpr std::uint64_t samples_for_a_constant = 1 << 20;
/// An error that rests on a few samples must beat its target by this much.
constexpr double margin_for_few = 10;

/// "a, b and 3 more", for the outputs that have some property.
template <typename Property>
std::string names_with(const std::vector<std::string>& names,
                       const std::vector<OutputEstimate>& outputs, const Property& has) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> found;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (has(outputs[i])) found.push_back("'" + names[i] + "'");
  }
  const std::size_t more = found.size() - std::min(found.size(), most_named);
  found.resize(found.size() - more);
  return fmt::format("{}{}", fmt::join(found, ", "),
                     more == 0 ? "" : fmt::format(" and {} more", more));
}

}  // namespace

StoppingRule::StoppingRule(const Goal& goal)
    : rel_error_(goal.rel_error.value_or(0)),
      abs_error_(goal.abs_error.value_or(0)),
      budget_(goal.samples.value_or(goal.time_limit_seconds ? limits::samples : default_budget)),
      has_own_budget_(goal.samples.has_value()),
      time_limit_(goal.time_limit_seconds) {
  if (!has_target() && !goal.samples && !time_limit_) rel_error_ = default_rel_error;
}

double StoppingRule::tolerance(const Estimate& estimate) const {
  return std::max(abs_error_, rel_error_ * std::fabs(estimate.mean));
}

bool StoppingRule::is_done(const OutputEstimate& output, std::uint64_t samples) const {
  if (!output.error) return false;
  if (*output.error == 0) {
    // What never happened in n samples may still happen 3 times in n.
    return samples >= samples_for_a_constant ||
           3 * std::fabs(output.mean) <= tolerance(output) * static_cast<double>(samples);
  }
  return *output.error * (output.is_carried_by_few ? margin_for_few : 1) <= tolerance(output);
}

std::optional<Status> StoppingRule::judge(const std::vector<OutputEstimate>& outputs,
                                          std::uint64_t samples) const {
  if (!has_target() || samples < fewest_samples) return std::nullopt;
  std::size_t always_zero = 0;
  for (const OutputEstimate& output : outputs) {
    if (output.was_always_zero) {
      ++always_zero;
    } else if (!is_done(output, samples)) {
      return std::nullopt;
    }
  }
  if (always_zero == outputs.size()) return std::nullopt;  // keep looking
  return always_zero == 0 ? Status::converged : Status::inconclusive;
}

double StoppingRule::shortfall(const std::vector<OutputEstimate>& outputs) const {
  double worst = 0;
  for (const OutputEstimate& output : outputs) {
    if (output.error) worst = std::max(worst, *output.error / tolerance(output));
  }
  return worst;
}

std::vector<std::string> StoppingRule::warnings(const std::vector<std::string>& names,
                                                const Result& result) const {
  std::vector<std::string> warnings;
  const auto warn = [&](const auto& has, std::string_view text) {
    const std::string which = names_with(names, result.outputs, has);
    if (!which.empty()) warnings.push_back(fmt::format(fmt::runtime(text), which));
  };
  warn([](const OutputEstimate& output) { return output.was_always_zero; },
       "{}: zero in every sample, so the error is unknown; what makes it non-zero may be too rare "
       "to have been seen");
  warn([](const OutputEstimate& output) { return output.error == 0.0; },
       "{}: did not vary, so the error is given as 0; if it is no constant, what changes it is too "
       "rare to have been seen");
  warn([](const OutputEstimate& output) { return output.is_carried_by_few; },
       "{}: a few samples carry the result, so the true error may be much larger than stated; the "
       "model may have a singularity or a rare event");
  const bool fell_short =
      result.status == Status::sample_limit || result.status == Status::time_limit;
  warn(
      [&](const OutputEstimate& output) {
        return fell_short && abs_error_ == 0 && output.error &&
               std::fabs(output.mean) < 3 * *output.error;
      },
      "{}: the mean cannot be told from zero, where no relative error can be reached; give an "
      "absolute target with --abs-error");

  if (result.outputs.empty()) {
    warnings.emplace_back("the run ended before its first round did, so there is no estimate");
  } else if (result.samples < fewest_samples) {
    warnings.push_back(fmt::format("with only {} sample{}, the errors are rough or unknown",
                                   result.samples, result.samples == 1 ? "" : "s"));
  }
  if (result.status == Status::sample_limit) {
    warnings.push_back(fmt::format(
        "the target was not reached within the {}budget of {:g} samples; to go on, raise --samples",
        has_own_budget_ ? "" : "default ", static_cast<double>(budget_)));
  }
  if (result.status == Status::time_limit) {
    warnings.push_back(fmt::format(
        "{}; to go on, raise --time-limit",
        has_target() ? "the target was not reached in time" : "the time was too short"));
  }
  return warnings;
}

}  // namespace dicemill
