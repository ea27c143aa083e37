#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "dicemill/round.hpp"
#include "kernels/portable/cpu/block.h"

// A mixture as it is being fitted. All of this is in normal space: see kernels/portable/mixture.h.

namespace dicemill {

using Sizes = std::array<double, DM_SIZES>;

struct Cluster {
  /// The probability of each of its sizes, within the whole mixture.
  Sizes shares{};
  std::vector<double> centre;
  /// Row after row, each with the `band` entries that end at the diagonal.
  std::vector<double> covariance;

  [[nodiscard]] double share() const;
};

/// The dimensions of a mixture's clusters.
class ClusterSpace {
 public:
  explicit ClusterSpace(std::size_t axes);

  [[nodiscard]] std::size_t axes() const { return axes_; }
  /// All of the axes where there are few, and else 1: no correlations.
  [[nodiscard]] std::size_t band() const { return band_; }
  [[nodiscard]] const Sizes& sizes() const { return sizes_; }

  [[nodiscard]] std::size_t first_column(std::size_t row) const {
    return row < band_ ? 0 : row + 1 - band_;
  }
  /// Where an entry lies in a covariance.
  [[nodiscard]] std::size_t entry(std::size_t row, std::size_t column) const {
    return (row + 1) * band_ - 1 - row + column;
  }

  /// A round cluster at the origin, with all of the probability.
  [[nodiscard]] Cluster ball(double radius) const;

  /// The proposal that gives `uniform_share` to uniform sampling, and the rest to the clusters.
  [[nodiscard]] Mixture pack(const std::vector<Cluster>& clusters, double uniform_share) const;

 private:
  [[nodiscard]] std::vector<double> whitening(const std::vector<double>& covariance) const;

  std::size_t axes_;
  std::size_t band_;
  Sizes sizes_{};
};

}  // namespace dicemill
