#pragma once

#include <vector>

#include "common/input/setting.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// The bounds of each coordinate, from `dimensions` and `bounds` in the [model] table.
std::vector<Bounds> read_bounds(const Setting& model);

/// A finite [low, high].
Bounds read_range(const Setting& pair);

/// Refuses an interval, written at `where`, in which we could not place a point.
Bounds checked_interval(double low, double high, const Setting& where);

}  // namespace dicemill
