#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "kernels/points.hpp"

// A mixture as it is being fitted. Clusters live along the links: see kernels/portable/mixture.h.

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

/// The space of a mixture's clusters.
class ClusterSpace {
 public:
  /// One link for each axis.
  explicit ClusterSpace(std::vector<int> links);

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

  /// A cluster that covers the cube about evenly, made this many times as wide.
  [[nodiscard]] Cluster ball(double widening) const;

  /// The cube's points, moved along the links.
  [[nodiscard]] PointBlocks linked(PointBlocks points) const;

  /// Along normal links, a wide Gaussian gets within rounding of a corner, where a singular model
  /// overflows. This takes away the sizes that reach much further out than uniform points do.
  void rein_in(Cluster& cluster) const;

  /// The proposal that gives `uniform_share` to uniform sampling, and the rest to the clusters.
  [[nodiscard]] Mixture pack(const std::vector<Cluster>& clusters, double uniform_share) const;

  /// In the cube, at points that have been linked.
  [[nodiscard]] std::vector<double> densities(const Mixture& mixture,
                                              const PointBlocks& linked) const;

 private:
  [[nodiscard]] std::vector<double> whitening(const std::vector<double>& covariance) const;

  std::vector<int> links_;
  std::size_t axes_;
  std::size_t band_;
  Sizes sizes_{};
};

}  // namespace dicemill
