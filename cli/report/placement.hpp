#pragma once

#include <cstddef>
#include <vector>

#include "dicemill/run_file.hpp"
#include "kernels/layout.hpp"

namespace dicemill::report {

/// Where a point's samples lay, in the model's own coordinates.
struct Placement {
  /// For each axis, the values of points that are drawn again from the stored proposals, each
  /// proposal for its share of the samples. Empty if all proposals were uniform.
  std::vector<std::vector<double>> values;
  /// Of the last round that is drawn from.
  std::size_t map_bins = 0;
  std::size_t components = 0;
  /// For each axis of each box, its two ends.
  std::vector<double> boxes;
  /// The samples came from proposals of another release, which this one cannot draw from.
  bool is_unknown = false;
};

/// Of the point's rounds from `first_round` on.
Placement read_placement(const RunReader& reader, std::size_t point, std::size_t first_round);

/// What the model gets for this coordinate of the unit cube.
double value_at(const Axis& axis, double unit);

}  // namespace dicemill::report
