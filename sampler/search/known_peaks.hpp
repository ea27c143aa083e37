#pragma once

#include <span>
#include <vector>

#include "sampler/search/peaks.hpp"

namespace dicemill {

/// A point is heavy if its weight is this many e-folds above the mean.
constexpr double heavy_weight = 4;
/// A lead or a peak counts down to this many e-folds below its output's size.
constexpr double faintest_share = 20;

/// The peaks that a search has found, those with the largest shares of their outputs first.
class KnownPeaks {
 public:
  [[nodiscard]] const std::vector<Peak>& all() const { return peaks_; }
  /// Of all an output's peaks together.
  [[nodiscard]] double log_mass(std::size_t output) const;
  [[nodiscard]] bool is_largest(const Peak& peak) const;

  void add(Peak peak) { peaks_.push_back(std::move(peak)); }
  /// Sorts them, and drops those that do not count beside their outputs' sizes.
  void keep_largest(std::span<const double> log_sizes);
  /// Up to `most` that have a good share of their outputs, and that were not returned before.
  std::vector<Peak> take_unvisited(std::span<const double> log_sizes, std::size_t most);
  /// The same for those that are very narrow along some axis.
  std::vector<Peak> take_sharp(std::size_t most);

  /// For each point of the model, whether it would be heavy beside the peaks of this output.
  [[nodiscard]] std::vector<bool> unexplained(const PointBlocks& points,
                                              std::span<const double> heights,
                                              std::size_t output) const;
  /// Whether this one is only a part of those.
  [[nodiscard]] bool explain(const Peak& peak) const;

 private:
  std::vector<Peak> peaks_;
};

}  // namespace dicemill
