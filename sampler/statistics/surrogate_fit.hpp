#pragma once

#include "kernels/surrogate.hpp"
#include "sampler/estimates/place_rows.hpp"

namespace dicemill {

/// A sparse polynomial that follows the values at these places. Empty if none follows them closely.
Surrogate fit_surrogate(const std::vector<Axis>& axes, const PlaceRows& places,
                        const std::vector<double>& values);

}  // namespace dicemill
