#pragma once

#include <string>

#include "kernels/compiler/lanes/pass.hpp"
#include "kernels/compiler/lanes/plan.hpp"

namespace dicemill::lanes {

/// The calls of one step have their arguments in this many rows after the plan's wide ones.
std::size_t argument_rows(const Plan& plan);

/// The IR that takes the lanes in a step's mask through it, and adds them to the masks of the next
/// steps. It goes on in the open block, and leaves another open.
std::string step_code(const Plan& plan, std::size_t step, unsigned width, ModuleNames& names);

}  // namespace dicemill::lanes
