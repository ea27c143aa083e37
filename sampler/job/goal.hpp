#pragma once

#include "dicemill/job.hpp"

namespace dicemill {

/// The goal with a budget, and with the default target if nothing else would end the run.
Goal with_defaults(Goal goal, bool sampler_ends_by_itself = false);

/// A run's goal, which has its defaults, after `resume` gave it new targets or a new budget.
/// Throws an InputError if a target is looser or the budget smaller.
Goal raised(Goal goal, const Goal& changes);

}  // namespace dicemill
