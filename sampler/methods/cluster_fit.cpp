#include "sampler/methods/cluster_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/wide.hpp"
#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

using Values = std::vector<double>;
using Lanes = std::array<double, DM_LANES>;

/// By splitting, and besides that by seeding.
constexpr std::size_t most_clusters = 10;
constexpr std::size_t spare_clusters = 6;
constexpr int passes = 2;
/// Of the largest cluster; one with less is dropped.
constexpr double least_share = 1e-5;
/// Of its own cluster. Wide sizes bound the weights where the model's tails are heavier than a
/// Gaussian's, which too few samples show.
constexpr Sizes least_shares = {0.01, 0.01, 0.03, 0.02};

/// Both halves should have a point or more for each of their numbers.
double points_to_split(const ClusterSpace& space) {
  return static_cast<double>(16 + space.axes() * (space.band() + 3));
}

bool is_smaller(const Cluster& left, const Cluster& right) { return left.share() < right.share(); }

/// In a fixed order that vectorises.
double dot(const double* left, const double* right) {
  std::array<double, 8> parts{};
  for (std::size_t first = 0; first < DM_LANES; first += parts.size()) {
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] += left[first + i] * right[first + i];
  }
  return ((parts[0] + parts[4]) + (parts[1] + parts[5])) +
         ((parts[2] + parts[6]) + (parts[3] + parts[7]));
}

/// Weighted sums over the points that a cluster answers for, measured from its centre.
struct Moments {
  Sizes counts{};
  /// The same, each divided by the square of its size, as are the sums below.
  double pull = 0;
  double pull_squares = 0;
  /// The count, with each point counting only by the share of it that this cluster answers for.
  double unshared = 0;
  Values offsets, products;

  [[nodiscard]] double count() const { return std::accumulate(counts.begin(), counts.end(), 0.0); }
  /// As equal points.
  [[nodiscard]] double worth() const { return pull * pull / pull_squares; }
};

/// For one block, how much of each point's weight each size of each cluster answers for.
void share_out(dm_mixture mixture, const double* block, const double* weights,
               std::vector<Lanes>& claims) {
  Lanes highest;
  highest.fill(-1e300);
  for (int cluster = 0; cluster < mixture.components; ++cluster) {
    Lanes half_squares;
    dm_half_squares(mixture, cluster, block, half_squares.data());
    for (int size = 0; size < DM_SIZES; ++size) {
      const double peak = mixture.numbers[dm_component_start(mixture, cluster) + DM_SIZES + size];
      const double sharpness = 1 / (dm_size(mixture, size) * dm_size(mixture, size));
      Lanes& claim = claims[cluster * DM_SIZES + size];
      DM_EACH_LANE claim[lane] = peak - half_squares[lane] * sharpness;
      DM_EACH_LANE highest[lane] = claim[lane] > highest[lane] ? claim[lane] : highest[lane];
    }
  }
  Lanes totals{};
  for (Lanes& claim : claims) {
    DM_EACH_LANE {
      const double exponent = claim[lane] - highest[lane];
      claim[lane] = dm_exp(exponent < -100 ? -100 : exponent);
      totals[lane] += claim[lane];
    }
  }
  DM_EACH_LANE totals[lane] = weights[lane] / totals[lane];
  for (Lanes& claim : claims) DM_EACH_LANE claim[lane] *= totals[lane];
}

void add_moments(const ClusterSpace& space, const Cluster& cluster, const double* block,
                 const double* weights, const Lanes* claims, std::vector<Lanes>& offsets,
                 Moments& moments) {
  Lanes ones;
  ones.fill(1);
  Lanes pulls{};
  Lanes claimed{};
  for (std::size_t size = 0; size < DM_SIZES; ++size) {
    moments.counts[size] += dot(claims[size].data(), ones.data());
    const double sharpness = 1 / (space.sizes()[size] * space.sizes()[size]);
    DM_EACH_LANE claimed[lane] += claims[size][lane];
    DM_EACH_LANE pulls[lane] += claims[size][lane] * sharpness;
  }
  Lanes shares;
  DM_EACH_LANE shares[lane] = weights[lane] > 0 ? claimed[lane] / weights[lane] : 0;
  moments.unshared += dot(claimed.data(), shares.data());
  moments.pull += dot(pulls.data(), ones.data());
  moments.pull_squares += dot(pulls.data(), pulls.data());
  for (std::size_t row = 0; row < space.axes(); ++row) {
    Lanes pulled;
    DM_EACH_LANE offsets[row][lane] = block[row * DM_LANES + lane] - cluster.centre[row];
    DM_EACH_LANE pulled[lane] = offsets[row][lane] * pulls[lane];
    moments.offsets[row] += dot(pulled.data(), ones.data());
    for (std::size_t column = space.first_column(row); column <= row; ++column) {
      moments.products[space.entry(row, column)] += dot(pulled.data(), offsets[column].data());
    }
  }
}

std::vector<Moments> moments_of(const ClusterSpace& space, const PointBlocks& points,
                                const std::vector<Cluster>& clusters) {
  const Mixture mixture = space.pack(clusters, 0);
  std::vector<Moments> moments(clusters.size(), {.offsets = Values(space.axes()),
                                                 .products = Values(space.axes() * space.band())});
  std::vector<Lanes> claims(clusters.size() * DM_SIZES);
  std::vector<Lanes> offsets(space.axes());
  const dm_mixture view = view_of(mixture, space.axes());
  run_wide([&] {
    for (std::size_t first = 0; first < points.weights.size(); first += DM_LANES) {
      share_out(view, points.block(first), &points.weights[first], claims);
      for (std::size_t i = 0; i < clusters.size(); ++i) {
        add_moments(space, clusters[i], points.block(first), &points.weights[first],
                    &claims[i * DM_SIZES], offsets, moments[i]);
      }
    }
  });
  return moments;
}

/// The cluster that fits the moments. With few points it stays near `before`, which a fit to them
/// alone would flatten.
Cluster refitted(const ClusterSpace& space, const Cluster& cluster, const Cluster& before,
                 const Moments& moments) {
  const double count = moments.count();
  // By its own points' worth, so that a cluster on a faint peak learns as fast as any.
  const double prior = (static_cast<double>(space.band()) + 2) * count / moments.worth();
  Cluster fitted = cluster;
  for (std::size_t size = 0; size < DM_SIZES; ++size) {
    fitted.shares[size] = std::max(moments.counts[size], least_shares[size] * count);
  }
  for (std::size_t row = 0; row < space.axes(); ++row) {
    const double shift = moments.offsets[row] / moments.pull;
    fitted.centre[row] += shift;
    for (std::size_t column = space.first_column(row); column <= row; ++column) {
      const std::size_t at = space.entry(row, column);
      const double scatter = moments.products[at] - shift * moments.offsets[column];
      fitted.covariance[at] = (scatter + prior * before.covariance[at]) / (count + prior);
    }
  }
  return fitted;
}

/// Cuts a cluster in two across its longest direction.
Cluster split_off(const ClusterSpace& space, Cluster& cluster) {
  const auto each_entry = [&](const auto& visit) {
    for (std::size_t row = 0; row < space.axes(); ++row) {
      for (std::size_t column = space.first_column(row); column <= row; ++column) {
        visit(row, column, cluster.covariance[space.entry(row, column)]);
      }
    }
  };
  // Power iteration, from a start that no symmetry is likely to be blind to.
  Values direction(space.axes());
  for (std::size_t axis = 0; axis < space.axes(); ++axis) {
    direction[axis] = dm_open_unit(dm_philox(0, axis, 0).low) - 0.4;
  }
  Values step;
  for (int pass = 0; pass < 24; ++pass) {
    step.assign(space.axes(), 0);
    each_entry([&](std::size_t row, std::size_t column, double entry) {
      step[row] += entry * direction[column];
      if (column < row) step[column] += entry * direction[row];
    });
    // One standard deviation: taking less than its square away leaves a covariance.
    const double spread =
        std::sqrt(std::inner_product(step.begin(), step.end(), direction.begin(), 0.0));
    const double length =
        std::sqrt(std::inner_product(step.begin(), step.end(), step.begin(), 0.0));
    if (!(spread > 0 && length > 0)) return cluster;
    for (std::size_t axis = 0; axis < space.axes(); ++axis) {
      direction[axis] = step[axis] / length;
      step[axis] *= 0.7 / spread;
    }
  }
  each_entry([&](std::size_t row, std::size_t column, double& entry) {
    entry -= step[row] * step[column];
  });
  for (double& share : cluster.shares) share /= 2;
  Cluster other = cluster;
  for (std::size_t axis = 0; axis < space.axes(); ++axis) {
    cluster.centre[axis] += step[axis];
    other.centre[axis] -= step[axis];
  }
  return other;
}

void improve(const ClusterSpace& space, const PointBlocks& points, std::vector<Cluster>& clusters) {
  std::vector<Cluster> before = clusters;
  for (int pass = 0; pass < passes; ++pass) {
    const std::vector<Moments> moments = moments_of(space, points, clusters);
    double most = 0;
    for (const Moments& own : moments) most = std::max(most, own.count());
    for (std::size_t i = clusters.size(); i-- > 0;) {
      // A small cluster on top of others only adds noise; one on its own may be a peak.
      const double count = moments[i].count();
      const bool is_spare =
          count < std::min(most, points_to_split(space) / 4) && moments[i].unshared < count / 2;
      if (count >= least_share * most && !(is_spare && pass == 0)) {
        clusters[i] = refitted(space, clusters[i], before[i], moments[i]);
        continue;
      }
      clusters.erase(clusters.begin() + static_cast<std::ptrdiff_t>(i));
      before.erase(before.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
}

}  // namespace

PointBlocks thinned(const PointBlocks& points, const Values& weights, std::size_t most) {
  const double step =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(most);
  PointBlocks kept{points.axes};
  for (std::size_t sample = 0; sample < weights.size(); ++sample) {
    // By lot: taking every so-manyth would resonate with the order of Sobol points.
    if (weights[sample] <= step * dm_open_unit(dm_philox(0, sample, 0).low)) continue;
    const std::size_t lane = kept.weights.size() % DM_LANES;
    if (lane == 0) kept.coordinates.resize(kept.coordinates.size() + points.axes * DM_LANES, 0.5);
    double* block = &kept.coordinates[(kept.weights.size() - lane) * points.axes];
    for (std::size_t axis = 0; axis < points.axes; ++axis) {
      block[axis * DM_LANES + lane] = points.at(sample, axis);
    }
    kept.weights.push_back(std::max(weights[sample], step));
  }
  const double scale = effective_count(kept.weights) /
                       std::accumulate(kept.weights.begin(), kept.weights.end(), 0.0);
  for (double& weight : kept.weights) weight *= scale;
  kept.weights.resize(kept.coordinates.size() / points.axes);
  return kept;
}

void fit_clusters(const ClusterSpace& space, const PointBlocks& points,
                  std::vector<Cluster>& clusters) {
  improve(space, points, clusters);
  // Several peaks must each get a cluster before the next lesson, or the faint ones go unsampled.
  for (std::size_t before = 0; clusters.size() > before;) {
    before = clusters.size();
    while (clusters.size() < std::min(most_clusters, 2 * before)) {
      Cluster& largest = *std::max_element(clusters.begin(), clusters.end(), is_smaller);
      if (largest.share() < points_to_split(space)) break;
      clusters.push_back(split_off(space, largest));
    }
    improve(space, points, clusters);
  }
}

void seed_cluster(const ClusterSpace& space, const PointBlocks& points, std::size_t sample,
                  std::vector<Cluster>& clusters) {
  std::vector<Lanes> claims(clusters.size() * DM_SIZES);
  Lanes ones;
  ones.fill(1);
  const std::size_t lane = sample % DM_LANES;
  const Mixture mixture = space.pack(clusters, 0);
  share_out(view_of(mixture, space.axes()), points.block(sample - lane), ones.data(), claims);
  const auto owner = std::max_element(
      claims.begin(), claims.end(),
      [&](const auto& left, const auto& right) { return left[lane] < right[lane]; });

  // Its shape is that of the cluster that it was nearest to, with about a fiftieth of the volume.
  Cluster seed = clusters[static_cast<std::size_t>(owner - claims.begin()) / DM_SIZES];
  const double shrinking = std::min(dm_pow(0.02, 2 / static_cast<double>(space.axes())), 0.7);
  for (double& entry : seed.covariance) entry *= shrinking;
  for (std::size_t axis = 0; axis < space.axes(); ++axis)
    seed.centre[axis] = points.at(sample, axis);
  seed.shares = space.ball(1).shares;
  for (double& share : seed.shares) share *= points.weights[sample];
  add_cluster(std::move(seed), clusters);
}

void add_cluster(Cluster cluster, std::vector<Cluster>& clusters) {
  if (clusters.size() >= most_clusters + spare_clusters) {
    clusters.erase(std::min_element(clusters.begin(), clusters.end(), is_smaller));
  }
  clusters.push_back(std::move(cluster));
}

}  // namespace dicemill
