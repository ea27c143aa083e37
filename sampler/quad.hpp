#pragma once

#include <cmath>

#include "kernels/binned_sum.hpp"

namespace dicemill {

/// The square root of a number that may be far beyond the range of doubles.
inline double root_of(Quad square) {
  if (square > 0x1p1000)
    return std::sqrt(static_cast<double>(square * 0x1p-600 * 0x1p-600)) * 0x1p600;
  if (square < 0x1p-1000)
    return std::sqrt(static_cast<double>(square * 0x1p600 * 0x1p600)) * 0x1p-600;
  return std::sqrt(static_cast<double>(square));
}

}  // namespace dicemill
