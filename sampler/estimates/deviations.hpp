#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "dicemill/sampler.hpp"

namespace dicemill {

/// The root of the sum of squares, which neither overflows nor underflows on the way.
inline double length_of(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::fabs(value));
  if (largest == 0) return 0;
  double squares = 0;
  for (const double value : values) squares += (value / largest) * (value / largest);
  return largest * std::sqrt(squares);
}

/// Where a few replicates lie far to one side, a run with fewer of those has both a mean that is
/// off and a spread that is too small.
inline void widen_for_skew(std::span<double> deviations) {
  const double length = length_of(deviations);
  if (length == 0) return;
  double cubes = 0;
  for (const double each : deviations) cubes += (each / length) * (each / length) * (each / length);
  const double factor = std::sqrt(1 + 2 * cubes * cubes);
  for (double& each : deviations) each *= factor;
}

/// A mean with the error that its deviations give. Where all are zero, so is a constant's error,
/// but a mean of zero may only have seen nothing yet.
inline Estimate estimate_from(double mean, std::span<const double> deviations) {
  if (deviations.empty()) return {mean, std::nullopt};
  const double error = length_of(deviations);
  if (error == 0) return {mean, mean == 0 ? std::nullopt : std::optional(0.0)};
  // No mean is better than its own rounding.
  return {mean, std::max(error, std::fabs(mean) * 0x1p-53)};
}

/// Widens an output's error by what its samples' spread does not show.
inline void add_to_error(Findings& findings, std::size_t output, double more) {
  if (more == 0) return;
  findings.deviations[output].push_back(more);
  findings.outputs[output].error = length_of(findings.deviations[output]);
}

/// Widens it to at least this, if it is known.
inline void raise_error(Findings& findings, std::size_t output, double least) {
  const double error = findings.outputs[output].error.value_or(least);
  if (error < least)
    add_to_error(findings, output, least * std::sqrt(1 - error / least * (error / least)));
}

}  // namespace dicemill
