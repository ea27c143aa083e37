#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "dicemill/sampler.hpp"

// Rounds in the model's own coordinates, for samplers that need no proposal. Each call is one
// round, and throws as Session::evaluate does.

namespace dicemill {

/// A round that makes no sense. The message names the box or point, and nothing has been spent.
class BadRequest : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Box {
  /// Its corners, within the model's bounds. They may be infinite where those are.
  std::vector<double> low;
  std::vector<double> high;
  /// For a program that is called, this is rounded up to whole calls; so is a point's.
  std::uint64_t samples = 1;
};

struct Point {
  /// Within the model's bounds. On a bound, the model gets the nearest value inside.
  std::vector<double> x;
  std::uint64_t samples = 1;
  /// Empty, or a value for every input. All points of a round give them, or none.
  std::vector<double> inputs = {};
};

/// An estimate for each of the model's outputs. One sample leaves the errors unknown.
using Outputs = std::vector<OutputEstimate>;

/// How many boxes or points a round may have.
std::size_t most_per_round(const Shape& shape);

/// For each box, the integral over it, averaged over inputs and draws: what a run with those bounds
/// estimates. So the boxes of a partition add up.
std::vector<Outputs> evaluate_boxes(Session& session, const std::vector<Box>& boxes);

/// For each point, the average there over the draws, and over the inputs unless it fixes them.
std::vector<Outputs> evaluate_points(Session& session, const std::vector<Point>& points);

}  // namespace dicemill
