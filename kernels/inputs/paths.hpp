#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dicemill/model.hpp"

namespace dicemill::inputs {

/// Of all the model's paths together.
std::size_t path_steps(const Model& model);

/// For each of the sampler's axes, its place among the model's. The first axes are the best, so
/// paths come last, and take turns: each one's first component, each one's second, and so on.
/// A path's component k has the place of its step k.
std::vector<std::size_t> places_of_axes(const Model& model);

/// The part of a plan (portable/inputs.h) that makes the paths. Empty if there are none.
std::vector<double> path_plan(const Model& model);

/// Turns a point back into the sampler's order, and its paths into their components.
void undo_paths(const double* plan, std::span<double> point);

}  // namespace dicemill::inputs
