#pragma once

#include <array>
#include <vector>

#include "kernels/inputs/curves.hpp"
#include "kernels/portable/cpu/block.h"
#include "kernels/portable/inputs.h"

namespace dicemill::inputs {

/// A polynomial that gives the values for a range of scores, as portable/inputs.h lays it out.
struct Piece {
  Bounds scores;
  std::array<double, DM_PIECE_SIZE> numbers{};
};

/// A straight line between two ends.
Piece straight_piece(Bounds scores, Bounds values);

/// Pieces in rising order that follow the curve's quantile function to about 13 digits, as far
/// into its tails as doubles reach.
std::vector<Piece> fit_curve(const Curve& curve);

}  // namespace dicemill::inputs
