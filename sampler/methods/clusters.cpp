#include "sampler/methods/clusters.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace dicemill {
namespace {

/// Correlations cost the square of this, and take as many samples to learn.
constexpr std::size_t most_correlated_axes = 32;

}  // namespace

double Cluster::share() const { return std::accumulate(shares.begin(), shares.end(), 0.0); }

ClusterSpace::ClusterSpace(const Space& space, bool timid)
    : space_(space),
      axes_(space.axes()),
      band_(axes_ <= most_correlated_axes ? axes_ : 1),
      least_shares_{0.01, 0.01, 0.03, 0.02, timid ? 0 : 0.001},
      cauchy_share_(timid ? 0 : 0.02) {
  // With more axes a Gaussian's samples lie in a thinner shell, and the sizes' shells must overlap.
  const double ratio = 1 + 0.9 / std::sqrt(static_cast<double>(axes_) + 1);
  sizes_ = {1 / ratio, 1, ratio, ratio * ratio * std::sqrt(ratio), 1};
}

Cluster ClusterSpace::ball(double widening) const {
  Probe probe = Probe::whole(space_);
  for (std::size_t axis = 0; axis < axes_; ++axis) {
    const dm_link& link = space_.link(axis);
    const int kind = link.kind;
    if (link.type == DM_STRAIGHT_LINK) {
      probe.centre[axis] = dm_place(kind, link.axis, 0.5).value;
      if (dm_is_infinite_axis(kind) == 0) probe.widths[axis] = 0.3 * link.axis.scale;
    }
    probe.widths[axis] *= widening;
  }
  return cluster_at(probe, 1);
}

Cluster ClusterSpace::cluster_at(const Probe& probe, double share) const {
  Cluster cluster{.shares = {0.2, 0.5, 0.2, 0.1, cauchy_share_},
                  .centre = probe.centre,
                  .covariance = std::vector<double>(axes_ * band_)};
  for (double& own : cluster.shares) own *= share;
  for (std::size_t row = 0; row < axes_; ++row) {
    for (std::size_t column = first_column(row); column <= row; ++column) {
      for (std::size_t k = probe.shape.empty() ? column : 0; k <= column; ++k) {
        cluster.covariance[entry(row, column)] += probe.factor(row, k) * probe.factor(column, k);
      }
    }
  }
  return cluster;
}

Probe ClusterSpace::probe_of(const Cluster& cluster) const {
  const std::vector<double> factor = cholesky(cluster.covariance);
  Probe probe{&space_, cluster.centre, std::vector<double>(axes_),
              std::vector<double>(band_ > 1 ? axes_ * axes_ : 0)};
  for (std::size_t row = 0; row < axes_; ++row) {
    probe.widths[row] = std::sqrt(cluster.covariance[entry(row, row)]);
    for (std::size_t column = 0; column <= row && band_ > 1; ++column) {
      probe.shape[row * axes_ + column] = factor[entry(row, column)] / probe.widths[row];
    }
  }
  return probe;
}

std::vector<double> ClusterSpace::cholesky(const std::vector<double>& covariance) const {
  std::vector<double> factor = covariance;
  for (std::size_t row = 0; row < axes_; ++row) {
    const std::size_t first = first_column(row);
    for (std::size_t column = first; column <= row; ++column) {
      double rest = covariance[entry(row, column)];
      for (std::size_t k = first; k < column; ++k) {
        rest -= factor[entry(row, k)] * factor[entry(column, k)];
      }
      // Rounding may leave a thin ridge no width at all.
      const double least = std::max(covariance[entry(row, row)] * 1e-13, 1e-290);
      factor[entry(row, column)] =
          column < row ? rest / factor[entry(column, column)] : std::sqrt(std::max(rest, least));
    }
  }
  return factor;
}

std::vector<double> ClusterSpace::whitening(const std::vector<double>& covariance) const {
  const std::vector<double> factor = cholesky(covariance);
  std::vector<double> inverse(covariance.size());
  for (std::size_t row = 0; row < axes_; ++row) {
    for (std::size_t column = first_column(row); column <= row; ++column) {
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
  Mixture mixture{clusters.size(), band_, space_.links().numbers};
  std::vector<double>& numbers = mixture.numbers;
  numbers.push_back(uniform_share);
  numbers.insert(numbers.end(), sizes_.begin(), sizes_.end());
  const auto axes = static_cast<double>(axes_);
  // How much higher a Cauchy distribution's centre is than a Gaussian's.
  const double cauchy_peak = dm_lgamma((axes + 1) / 2) - (axes + 1) / 2 * dm_log(std::numbers::pi) +
                             axes * DM_LOG_ROOT_TWO_PI;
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
                        axes * dm_log(sizes_[size]) + (size == DM_CAUCHY ? cauchy_peak : 0));
    }
    numbers.insert(numbers.end(), cluster.centre.begin(), cluster.centre.end());
    numbers.insert(numbers.end(), matrix.begin(), matrix.end());
  }
  return mixture;
}

}  // namespace dicemill
