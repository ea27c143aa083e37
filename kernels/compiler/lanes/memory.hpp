#pragma once

#include "kernels/compiler/lanes/function.hpp"

namespace dicemill::lanes {

/// Leaves only loads and stores of 1, 2, 4 or 8 aligned bytes, each of which knows its `reach`.
/// Throws an Obstacle.
void simplify_memory(Function& function);

}  // namespace dicemill::lanes
