#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "sampler/search/probes.hpp"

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
  /// The space must outlive this. A `timid` mixture has no Cauchy tails.
  ClusterSpace(const Space& space, bool timid);

  [[nodiscard]] const Space& links() const { return space_; }
  [[nodiscard]] std::size_t axes() const { return axes_; }
  /// All of the axes where there are few, and else 1: no correlations.
  [[nodiscard]] std::size_t band() const { return band_; }
  [[nodiscard]] const Sizes& sizes() const { return sizes_; }
  /// Of its own cluster. Wide sizes bound the weights where the model's tails are heavier than a
  /// Gaussian's, which too few samples show.
  [[nodiscard]] const Sizes& least_shares() const { return least_shares_; }
  /// The least of a cluster that a proposal gives to its Cauchy tail. A fit starts with as much,
  /// but may give less: the tail would claim the outlying points, and leave the Gaussians narrow.
  [[nodiscard]] double cauchy_share() const { return cauchy_share_; }

  [[nodiscard]] std::size_t first_column(std::size_t row) const {
    return row < band_ ? 0 : row + 1 - band_;
  }
  /// Where an entry lies in a covariance.
  [[nodiscard]] std::size_t entry(std::size_t row, std::size_t column) const {
    return (row + 1) * band_ - 1 - row + column;
  }

  /// A cluster that covers the cube about evenly, made this many times as wide.
  [[nodiscard]] Cluster ball(double widening) const;

  /// One with a probe's centre and widths, and this share.
  [[nodiscard]] Cluster cluster_at(const Probe& probe, double share) const;
  [[nodiscard]] Probe probe_of(const Cluster& cluster) const;

  /// The proposal that gives `uniform_share` to uniform sampling, and the rest to the clusters.
  [[nodiscard]] Mixture pack(const std::vector<Cluster>& clusters, double uniform_share) const;

  /// The inverse of a covariance's Cholesky factor, laid out like it.
  [[nodiscard]] std::vector<double> whitening(const std::vector<double>& covariance) const;

 private:
  [[nodiscard]] std::vector<double> cholesky(const std::vector<double>& covariance) const;

  const Space& space_;
  std::size_t axes_;
  std::size_t band_;
  Sizes sizes_{};
  Sizes least_shares_;
  double cauchy_share_;
};

}  // namespace dicemill
