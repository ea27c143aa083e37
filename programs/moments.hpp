#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace dicemill {

/// The count, mean and spread of some values.
struct Moments {
  double count = 0;
  double mean = 0;
  /// Of the distances from the mean.
  double squares = 0;

  void merge(const Moments& more) {
    if (more.count == 0) return;
    const double distance = more.mean - mean;
    const double share = more.count / (count + more.count);
    squares += more.squares + distance * (distance * count * share);
    mean += distance * share;
    count += more.count;
  }
};

/// Adds a sample's outputs, each to its own moments, and leaves out those that are not finite.
inline void add_sample(std::vector<Moments>& moments, std::span<const double> outputs,
                       double weight = 1) {
  moments.resize(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (std::isfinite(outputs[i] * weight)) moments[i].merge({1, outputs[i] * weight, 0});
  }
}

}  // namespace dicemill
