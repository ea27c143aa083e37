#pragma once

#include "kernels/compiler/lanes/function.hpp"

namespace dicemill::lanes {

// Both throw an Obstacle.

/// Leaves only loads and stores of 1, 2, 4 or 8 aligned bytes.
void simplify_accesses(Function& function);

/// Then gives each its `reach`, which holds only local objects or only constant ones.
void find_reaches(Function& function);

}  // namespace dicemill::lanes
