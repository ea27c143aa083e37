#include "sampler/methods/clusters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dicemill {
namespace {

/// Correlations cost the square of this, and take as many samples to learn.
constexpr std::size_t most_correlated_axes = 32;

}  // namespace

double Cluster::share() const { return std::accumulate(shares.begin(), shares.end(), 0.0); }

ClusterSpace::ClusterSpace(std::size_t axes)
    : axes_(axes), band_(axes <= most_correlated_axes ? axes : 1) {
  // With more axes a Gaussian's samples lie in a thinner shell, and the sizes' shells must overlap.
  const double ratio = 1 + 0.9 / std::sqrt(static_cast<double>(axes) + 1);
  sizes_ = {1 / ratio, 1, ratio, ratio * ratio * std::sqrt(ratio)};
}

Cluster ClusterSpace::ball(double radius) const {
  Cluster cluster{.shares = {0.2, 0.5, 0.2, 0.1},
                  .centre = std::vector<double>(axes_),
                  .covariance = std::vector<double>(axes_ * band_)};
  for (std::size_t axis = 0; axis < axes_; ++axis) {
    cluster.covariance[entry(axis, axis)] = radius * radius;
  }
  return cluster;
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
  Mixture mixture{clusters.size() + 1, band_, {sizes_.begin(), sizes_.end()}};
  std::vector<double>& numbers = mixture.numbers;
  double passed = 0;
  const auto add = [&](const Cluster& cluster, double scale) {
    const std::vector<double> matrix = whitening(cluster.covariance);
    double log_peak = 0;
    for (std::size_t axis = 0; axis < axes_; ++axis) log_peak += dm_log(matrix[entry(axis, axis)]);
    for (const double share : cluster.shares) numbers.push_back(passed += share * scale);
    for (std::size_t size = 0; size < DM_SIZES; ++size) {
      numbers.push_back(dm_log(cluster.shares[size] * scale) + log_peak -
                        static_cast<double>(axes_) * dm_log(sizes_[size]));
    }
    numbers.insert(numbers.end(), cluster.centre.begin(), cluster.centre.end());
    numbers.insert(numbers.end(), matrix.begin(), matrix.end());
  };

  Cluster standard = ball(1);
  standard.shares = {};
  standard.shares[DM_UNIT_SIZE] = 1;
  add(standard, uniform_share);
  double total = 0;
  for (const Cluster& cluster : clusters) total += cluster.share();
  for (const Cluster& cluster : clusters) add(cluster, (1 - uniform_share) / total);
  return mixture;
}

}  // namespace dicemill
