#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Training samples' weights: how much more of each sample's neighbourhood is wanted.

namespace dicemill {

/// The largest and the mean of some values' sizes.
struct Extent {
  double largest = 0;
  double mean = 0;
};

/// Of one output among samples' values.
Extent extent_of(std::span<const double> values, std::size_t outputs, std::size_t output);

/// One weight for each sample, from its weighted outputs, each of which counts by its own size. The
/// largest weight is about 1, unless all are 0. NaN counts as 0.
std::vector<double> importance_of(std::span<const double> values, std::size_t outputs);

/// A sample that stands for this many.
struct Pick {
  std::size_t sample = 0;
  double copies = 1;
};

/// About `most` samples, in their order: the heavy ones, and some of the others by lot.
std::vector<Pick> pick_by_weight(std::span<const double> weights, std::size_t most);

/// The indices of the largest scores above 0, the largest first.
std::vector<std::size_t> best_of(const std::vector<double>& scores, std::size_t most);

/// Which of a sample's values is largest beside its unit.
std::size_t leading_output(std::span<const double> values, std::span<const double> units);

/// How many equal weights these are worth.
double effective_count(std::span<const double> weights);

/// Raises the weights to the largest power up to 1 at which they are worth `share` of those that
/// are not zero, and returns that power. A fit to a handful of heavy samples would lock onto the
/// first peak that it saw; a fit to tempered weights takes a step towards all of them.
double temper(std::vector<double>& weights, double share);

}  // namespace dicemill
