#pragma once

#include <vector>

#include "kernels/layout.hpp"
#include "kernels/points.hpp"

namespace dicemill {

/// Places in the unit cube, as a row of samples for each axis.
using PlaceRows = std::vector<std::vector<double>>;

inline void add_places(PlaceRows& places, const Round& round, const Strand& strand) {
  const std::uint64_t first = strand.first_address % DM_LANES, end = first + strand.samples;
  const PointBlocks points =
      points_of(round, places.size(),
                {strand.first_address - first, (end + DM_LANES - 1) / DM_LANES * DM_LANES});
  for (std::size_t axis = 0; axis < places.size(); ++axis) {
    for (std::uint64_t i = first; i < end; ++i) places[axis].push_back(points.at(i, axis));
  }
}

/// Whether a model is likelier to be a polynomial of this axis's normal score than of its place.
inline bool has_hermite_polynomials(const Axis& axis) {
  return axis.kind == DM_NORMAL || axis.kind == DM_LOGNORMAL || axis.kind == DM_EXPONENTIAL;
}

}  // namespace dicemill
