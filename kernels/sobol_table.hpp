#pragma once

#include <cstddef>

#include "kernels/portable/sobol.h"

namespace dicemill {

/// From Joe and Kuo's direction numbers, as Boost has them. Past the end of that table the
/// directions are random, which stratifies each axis as well, and pairs of them no worse than
/// chance.
dm_sobol_axis sobol_table(std::size_t axis);

}  // namespace dicemill
