#pragma once

#include "kernels/layout.hpp"
#include "kernels/surrogate.hpp"

namespace dicemill {

/// Places in the unit cube, as a row of samples for each axis.
using PlaceRows = std::vector<std::vector<double>>;

/// A sparse polynomial that follows the values at these places. Empty if none follows them closely.
Surrogate fit_surrogate(const std::vector<Axis>& axes, const PlaceRows& places,
                        const std::vector<double>& values);

}  // namespace dicemill
