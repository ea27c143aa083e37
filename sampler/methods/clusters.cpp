#include "sampler/methods/clusters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/wide.hpp"

namespace dicemill {
namespace {

/// Correlations cost the square of this, and take as many samples to learn.
constexpr std::size_t most_correlated_axes = 32;

}  // namespace

double Cluster::share() const { return std::accumulate(shares.begin(), shares.end(), 0.0); }

ClusterSpace::ClusterSpace(std::vector<int> links)
    : links_(std::move(links)),
      axes_(links_.size()),
      band_(axes_ <= most_correlated_axes ? axes_ : 1) {
  // With more axes a Gaussian's samples lie in a thinner shell, and the sizes' shells must overlap.
  const double ratio = 1 + 0.9 / std::sqrt(static_cast<double>(axes_) + 1);
  sizes_ = {1 / ratio, 1, ratio, ratio * ratio * std::sqrt(ratio)};
}

Cluster ClusterSpace::ball(double widening) const {
  Cluster cluster{.shares = {0.2, 0.5, 0.2, 0.1},
                  .centre = std::vector<double>(axes_),
                  .covariance = std::vector<double>(axes_ * band_)};
  for (std::size_t axis = 0; axis < axes_; ++axis) {
    const int link = links_[axis];
    const double radius = widening * (link == DM_STRAIGHT_LINK ? 0.3 : 1);
    cluster.centre[axis] = dm_along_link(link, 0.5);
    cluster.covariance[entry(axis, axis)] = radius * radius;
  }
  return cluster;
}

void ClusterSpace::rein_in(Cluster& cluster) const {
  constexpr double widest_on_an_axis = 2.5;
  double variance = 0;
  double outward = 0;
  double square = 1;  // near the origin, no direction is outward
  for (std::size_t row = 0; row < axes_; ++row) {
    if (links_[row] != DM_NORMAL_LINK) continue;
    variance = std::max(variance, cluster.covariance[entry(row, row)] / widest_on_an_axis);
    square += cluster.centre[row] * cluster.centre[row];
    for (std::size_t column = first_column(row); column <= row; ++column) {
      if (links_[column] != DM_NORMAL_LINK) continue;
      outward += (column == row ? 1 : 2) * cluster.centre[row] * cluster.centre[column] *
                 cluster.covariance[entry(row, column)];
    }
  }
  variance = std::max(variance, outward / square);
  for (std::size_t size = DM_SIZES - 1; size > 0 && sizes_[size] * sizes_[size] * variance > 1;
       --size) {
    cluster.shares[size - 1] += std::exchange(cluster.shares[size], 0);
  }
}

PointBlocks ClusterSpace::linked(PointBlocks points) const {
  run_wide([&] {
    for (std::size_t first = 0; first < points.coordinates.size(); first += DM_LANES) {
      double* along = &points.coordinates[first];
      DM_WITH_LINK(links_[first / DM_LANES % axes_],
                   DM_EACH_LANE along[lane] = dm_along_link(link, along[lane]))
    }
  });
  return points;
}

/// The inverse of the covariance's Cholesky factor.
std::vector<double> ClusterSpace::whitening(const std::vector<double>& covariance) const {
  std::vector<double> factor = covariance;
  std::vector<double> inverse(covariance.size());
  for (std::size_t row = 0; row < axes_; ++row) {
    const std::size_t first = first_column(row);
    for (std::size_t column = first; column <= row; ++column) {
      double rest = covariance[entry(row, column)];
      for (std::size_t k = first; k < column; ++k) {
        rest -= factor[entry(row, k)] * factor[entry(column, k)];
      }
      // Rounding may leave a thin ridge no width at all.
      const double least = std::max(covariance[entry(row, row)] * 1e-13, 1e-28);
      factor[entry(row, column)] =
          column < row ? rest / factor[entry(column, column)] : std::sqrt(std::max(rest, least));
    }
    for (std::size_t column = first; column <= row; ++column) {
      double rest = column == row ? 1 : 0;
      for (std::size_t k = column; k < row; ++k) {
        rest -= factor[entry(row, k)] * inverse[entry(k, column)];
      }
      inverse[entry(row, column)] = rest / factor[entry(row, row)];
    }
  }
  return inverse;
}

Mixture ClusterSpace::pack(const std::vector<Cluster>& clusters, double uniform_share) const {
  Mixture mixture{clusters.size(), band_, {uniform_share}};
  std::vector<double>& numbers = mixture.numbers;
  numbers.insert(numbers.end(), sizes_.begin(), sizes_.end());
  numbers.insert(numbers.end(), links_.begin(), links_.end());
  double total = 0;
  for (const Cluster& cluster : clusters) total += cluster.share();
  const double scale = (1 - uniform_share) / total;
  double passed = uniform_share;
  for (const Cluster& cluster : clusters) {
    const std::vector<double> matrix = whitening(cluster.covariance);
    double log_peak = 0;
    for (std::size_t axis = 0; axis < axes_; ++axis) log_peak += dm_log(matrix[entry(axis, axis)]);
    for (const double share : cluster.shares) {
      numbers.push_back(passed);
      passed += share * scale;
    }
    for (std::size_t size = 0; size < DM_SIZES; ++size) {
      numbers.push_back(dm_log(cluster.shares[size] * scale) + log_peak -
                        static_cast<double>(axes_) * dm_log(sizes_[size]));
    }
    numbers.insert(numbers.end(), cluster.centre.begin(), cluster.centre.end());
    numbers.insert(numbers.end(), matrix.begin(), matrix.end());
  }
  return mixture;
}

std::vector<double> ClusterSpace::densities(const Mixture& mixture,
                                            const PointBlocks& linked) const {
  const dm_mixture view = view_of(mixture, axes_);
  std::vector<double> densities(linked.weights.size());
  run_wide([&] {
    for (std::size_t first = 0; first < densities.size(); first += DM_LANES) {
      dm_mixture_density(view, linked.block(first), &densities[first]);
    }
  });
  return densities;
}

}  // namespace dicemill
