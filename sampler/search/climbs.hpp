#pragma once

#include <string>
#include <vector>

#include "sampler/search/reference_points.hpp"

namespace dicemill {

/// Where to go on from, for the sake of one output.
struct Lead {
  Probe probe;
  std::size_t output = 0;
};

/// Where a climb ended.
struct Summit {
  /// Centred on the highest point, and about as wide as the summit.
  Lead lead;
  /// The model's values there, and its height as Looks has it.
  std::vector<double> point;
  double height = log_of_zero;
  /// The output grows without bound there, so fast that it has no mean.
  bool diverges = false;
  /// Of the tail that it gives the output, as in a Tail; 0 unless it is a pole.
  double pole_index = 0;
};

/// Climbs uphill on the logarithm of each lead's output, all in the same rounds. A step moves to
/// the highest sample of a probe, and widens the probe on a slope or narrows it at a top. The leads
/// must be in the model's own space, where a pole on a bound is a point like any other.
std::vector<Summit> climb(Prober& prober, const std::vector<Lead>& leads,
                          ReferencePoints& reference_points);

}  // namespace dicemill
