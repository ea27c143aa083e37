#pragma once

#include <string_view>

#include "kernels/compiler/lanes/function.hpp"

namespace dicemill::lanes {

/// Reads the IR that clang makes of a model between the headers of portable/lanes. Throws an
/// Obstacle.
Function read_function(std::string_view ir);

}  // namespace dicemill::lanes
