#include "sampler/job/goal.hpp"

#include "common/base/error.hpp"
#include "common/base/limits.hpp"

namespace dicemill {
namespace {

constexpr double default_rel_error = 1e-3;
constexpr std::uint64_t default_budget = 10'000'000'000;

void check_tighter(std::string_view flag, std::optional<double> before, std::optional<double> asked,
                   bool has_other_target) {
  if (!asked) return;
  if (before && *asked > *before) {
    throw InputError("{} {:g} is looser than the run's {:g}; ask for less, or start a new run",
                     flag, *asked, *before);
  }
  if (!before && has_other_target) {
    throw InputError(
        "{} would loosen the run's goal, since either target ends a run; tighten the target that "
        "it has, or start a new run",
        flag);
  }
}

}  // namespace

Goal with_defaults(Goal goal, bool sampler_ends_by_itself) {
  if (goal.samples) return goal;
  if (!goal.rel_error && !goal.abs_error && !goal.time_limit_seconds && !sampler_ends_by_itself) {
    goal.rel_error = default_rel_error;
    goal.has_default_target = true;
  }
  goal.samples = goal.time_limit_seconds ? limits::samples : default_budget;
  goal.has_default_budget = true;
  return goal;
}

Goal raised(Goal goal, const Goal& changes) {
  const bool has_own_rel_error = goal.rel_error && !goal.has_default_target;
  check_tighter("--rel-error", goal.rel_error, changes.rel_error, goal.abs_error.has_value());
  check_tighter("--abs-error", goal.abs_error, changes.abs_error, has_own_rel_error);
  if (changes.rel_error || changes.abs_error) {
    if (changes.rel_error || !has_own_rel_error) goal.rel_error = changes.rel_error;
    if (changes.abs_error) goal.abs_error = changes.abs_error;
    goal.has_default_target = false;
  }
  if (changes.samples) {
    if (changes.samples < goal.samples && !goal.has_default_budget) {
      throw InputError(
          "--samples {} is below the run's budget of {}, which counts all its samples; ask for "
          "more, or use --time-limit",
          *changes.samples, goal.samples.value_or(0));
    }
    goal.samples = changes.samples;
    goal.has_default_budget = false;
  }
  return goal;
}

}  // namespace dicemill
