#pragma once

#include <vector>

// An input as a step function of its score. Sums over the steps stay precise where a series does
// not, which is when the scores' correlation is near 1 or -1.

namespace dicemill::inputs {

struct Step {
  /// The score at which it starts.
  double start = 0;
  double mass = 0;
  double value = 0;
};

/// In rising order, with the mean 0 and the variance 1.
using Steps = std::vector<Step>;

/// Of a quantile table's values, or of their ranks; empty if these are constant. Steps that differ
/// little are joined, which leaves about a thousand at most, and moves a correlation by about 1e-5.
Steps steps_of(const double* table, bool of_ranks);

/// Whether some value has over 0.2% of the probability.
bool has_ties(const double* table);

/// The correlation of two inputs whose scores have this one, which must not be near 0.
double correlation_of_steps(const Steps& first, const Steps& second, double of_scores);

}  // namespace dicemill::inputs
