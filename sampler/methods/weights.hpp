#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Training samples' weights: how much more of each sample's neighbourhood is wanted.

namespace dicemill {

/// One weight for each sample, from its weighted outputs, each of which counts by its own size. The
/// largest weight is 1, unless all are 0.
std::vector<double> importance_of(std::span<const double> values, std::size_t outputs);

/// How many equal weights these are worth.
double effective_count(std::span<const double> weights);

/// Raises the weights to the largest power up to 1 at which they are worth `share` of those that
/// are not zero, and returns that power. A fit to a handful of heavy samples would lock onto the
/// first peak that it saw; a fit to tempered weights takes a step towards all of them.
double temper(std::vector<double>& weights, double share);

}  // namespace dicemill
