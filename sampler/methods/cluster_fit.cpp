#include "sampler/methods/cluster_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/wide.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

using Values = std::vector<double>;
using Lanes = std::array<double, DM_LANES>;

/// By splitting, and besides that by seeding.
constexpr std::size_t most_clusters = 10;
constexpr std::size_t spare_clusters = 6;
constexpr int passes = 3;
/// Of the largest cluster; one with less is dropped.
constexpr double least_share = 1e-5;

std::size_t steered_axes(const ClusterSpace& space) { return space.links().steered_axes(); }

/// Both halves should have two points or more for each of their numbers.
double points_to_split(const ClusterSpace& space) {
  return static_cast<double>(16 + steered_axes(space) * (space.band() + 3)) * 2;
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
               std::vector<Lanes>& claims, std::vector<Lanes>& half_squares) {
  Lanes highest;
  highest.fill(-1e300);
  for (int cluster = 0; cluster < mixture.components; ++cluster) {
    std::array<double, std::size_t{DM_SIZES} * DM_LANES> exponents;
    dm_half_squares(mixture, cluster, block, half_squares[cluster].data());
    dm_size_exponents(mixture, cluster, half_squares[cluster].data(), exponents.data());
    for (int size = 0; size < DM_SIZES; ++size) {
      Lanes& claim = claims[cluster * DM_SIZES + size];
      DM_EACH_LANE claim[lane] = exponents[size * DM_LANES + lane];
      DM_EACH_LANE highest[lane] = claim[lane] > highest[lane] ? claim[lane] : highest[lane];
    }
  }
  Lanes totals{};
  for (Lanes& claim : claims) {
    DM_EACH_LANE {
      claim[lane] = dm_exp_of_term(claim[lane] - highest[lane]);
      totals[lane] += claim[lane];
    }
  }
  DM_EACH_LANE totals[lane] = weights[lane] / totals[lane];
  for (Lanes& claim : claims) DM_EACH_LANE claim[lane] *= totals[lane];
}

void add_moments(const ClusterSpace& space, const Cluster& cluster, const double* block,
                 const double* weights, const Lanes* claims, const Lanes& half_squares,
                 std::vector<Lanes>& offsets, Moments& moments) {
  Lanes ones;
  ones.fill(1);
  Lanes pulls{};
  Lanes claimed{};
  for (std::size_t size = 0; size < DM_SIZES; ++size) {
    moments.counts[size] += dot(claims[size].data(), ones.data());
    DM_EACH_LANE claimed[lane] += claims[size][lane];
    if (size == DM_CAUCHY) continue;
    const double sharpness = 1 / (space.sizes()[size] * space.sizes()[size]);
    DM_EACH_LANE pulls[lane] += claims[size][lane] * sharpness;
  }
  // A Cauchy point is taken to come from a Gaussian of the size that its distance suggests.
  const auto freedom = static_cast<double>(space.axes() + 1);
  DM_EACH_LANE pulls[lane] += claims[DM_CAUCHY][lane] * freedom / (1 + 2 * half_squares[lane]);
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
  std::vector<Lanes> half_squares(clusters.size());
  std::vector<Lanes> offsets(space.axes());
  const dm_mixture view = view_of(mixture, space.axes());
  run_wide([&] {
    for (std::size_t first = 0; first < points.weights.size(); first += DM_LANES) {
      share_out(view, points.block(first), &points.weights[first], claims, half_squares);
      for (std::size_t i = 0; i < clusters.size(); ++i) {
        add_moments(space, clusters[i], points.block(first), &points.weights[first],
                    &claims[i * DM_SIZES], half_squares[i], offsets, moments[i]);
      }
    }
  });
  return moments;
}

/// How much of a change to keep, by its square and by the square that noise alone would give it.
/// A little noise costs a proposal hardly anything, and less than slow learning does.
double share_to_keep(double square, double noise) {
  return std::max(1 - noise / std::max(square, 0.6), 0.1);
}

/// The trace of a covariance, and the sum of its squared entries, once it is whitened.
std::pair<double, double> whitened_sums(const ClusterSpace& space, const Values& whitening,
                                        const Values& covariance) {
  const auto symmetric = [&](std::size_t row, std::size_t column) {
    return covariance[space.entry(std::max(row, column), std::min(row, column))];
  };
  double trace = 0;
  double squares = 0;
  Values mixed(steered_axes(space));
  for (std::size_t row = 0; row < steered_axes(space); ++row) {
    const std::size_t first = space.first_column(row);
    for (std::size_t column = first; column <= row; ++column) {
      mixed[column] = 0;
      for (std::size_t k = first; k <= row; ++k)
        mixed[column] += whitening[space.entry(row, k)] * symmetric(k, column);
    }
    for (std::size_t column = first; column <= row; ++column) {
      double entry = 0;
      for (std::size_t k = first; k <= column; ++k)
        entry += mixed[k] * whitening[space.entry(column, k)];
      trace += column == row ? entry : 0;
      squares += (column == row ? 1 : 2) * entry * entry;
    }
  }
  return {trace, squares};
}

/// The cluster that fits the moments. It leaves `before` only as far as its points are sure of it,
/// as in James and Stein's estimate: in many dimensions, a fit to few points alone is mostly noise.
Cluster refitted(const ClusterSpace& space, const Cluster& cluster, const Cluster& before,
                 const Moments& moments) {
  const double count = moments.count();
  const auto axes = static_cast<double>(steered_axes(space));
  const auto band = static_cast<double>(space.band());
  // By its own points' worth, so that a cluster on a faint peak learns as fast as any.
  const double worth = moments.worth();
  Cluster fitted = cluster;
  for (std::size_t size = 0; size < DM_SIZES; ++size) {
    fitted.shares[size] = std::max(moments.counts[size], space.least_shares()[size] * count);
  }
  const Values whitening = space.whitening(before.covariance);
  double distance = 0;
  for (std::size_t row = 0; row < steered_axes(space); ++row) {
    const double shift = moments.offsets[row] / moments.pull;
    fitted.centre[row] += shift;
    double steps = 0;
    for (std::size_t column = space.first_column(row); column <= row; ++column) {
      const std::size_t at = space.entry(row, column);
      fitted.covariance[at] = (moments.products[at] - shift * moments.offsets[column]) / count;
      steps += whitening[at] * (fitted.centre[column] - before.centre[column]);
    }
    distance += steps * steps;
  }
  const double moved = share_to_keep(distance, (axes - 1) / worth);
  for (std::size_t axis = 0; axis < steered_axes(space); ++axis) {
    fitted.centre[axis] = before.centre[axis] + moved * (fitted.centre[axis] - before.centre[axis]);
  }
  // The size is one number, and far surer than the shape.
  const auto [trace, squares] = whitened_sums(space, whitening, fitted.covariance);
  const double size = std::max(trace / axes, 1e-12);  // one point has none
  const double reshaped =
      std::min(share_to_keep(squares / (size * size) - axes, (axes * (band + 1) - 2) / worth),
               worth / (worth + band + 2));
  const double resized = (worth * size + 3) / (worth + 3);
  for (std::size_t at = 0; at < steered_axes(space) * space.band(); ++at) {
    fitted.covariance[at] =
        reshaped * fitted.covariance[at] + (resized - reshaped * size) * before.covariance[at];
  }
  return fitted;
}

/// Cuts a cluster in two across its longest direction.
Cluster split_off(const ClusterSpace& space, Cluster& cluster) {
  const auto each_entry = [&](const auto& visit) {
    for (std::size_t row = 0; row < steered_axes(space); ++row) {
      for (std::size_t column = space.first_column(row); column <= row; ++column) {
        visit(row, column, cluster.covariance[space.entry(row, column)]);
      }
    }
  };
  // Power iteration, from a start that no symmetry is likely to be blind to. An axis with bounds
  // is measured by its width.
  Values direction(steered_axes(space));
  Values units(steered_axes(space));
  for (std::size_t axis = 0; axis < steered_axes(space); ++axis) {
    const dm_link& link = space.links().link(axis);
    units[axis] = link.type == DM_STRAIGHT_LINK ? link.axis.scale : 1;
    direction[axis] = (dm_open_unit(dm_philox(0, axis, 0).low) - 0.4) / units[axis];
  }
  Values step;
  for (int pass = 0; pass < 24; ++pass) {
    step.assign(steered_axes(space), 0);
    each_entry([&](std::size_t row, std::size_t column, double entry) {
      step[row] += entry * direction[column];
      if (column < row) step[column] += entry * direction[row];
    });
    // One standard deviation: taking less than its square away leaves a covariance.
    const double spread =
        std::sqrt(std::inner_product(step.begin(), step.end(), direction.begin(), 0.0));
    std::transform(step.begin(), step.end(), units.begin(), direction.begin(), std::divides());
    const double length = length_of(direction);
    if (!(spread > 0 && length > 0)) return cluster;
    for (std::size_t axis = 0; axis < steered_axes(space); ++axis) {
      direction[axis] /= length * units[axis];
      step[axis] *= 0.7 / spread;
    }
  }
  each_entry([&](std::size_t row, std::size_t column, double& entry) {
    entry -= step[row] * step[column];
  });
  for (double& share : cluster.shares) share /= 2;
  Cluster other = cluster;
  for (std::size_t axis = 0; axis < steered_axes(space); ++axis) {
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
  std::size_t count = 0;
  for (std::size_t sample = 0; sample < weights.size(); ++sample) {
    // By lot: taking every so-manyth would resonate with the order of Sobol points.
    if (weights[sample] <= step * dm_open_unit(dm_philox(0, sample, 0).low)) continue;
    append_point(kept, count++, point_of(points, sample), std::max(weights[sample], step));
  }
  const double scale = effective_count(kept.weights) /
                       std::accumulate(kept.weights.begin(), kept.weights.end(), 0.0);
  for (double& weight : kept.weights) weight *= scale;
  return kept;
}

void fit_clusters(const ClusterSpace& space, const PointBlocks& points,
                  std::vector<Cluster>& clusters) {
  improve(space, points, clusters);
  // Several peaks must each get a cluster before the next training batch, or the faint ones go
  // unsampled.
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

std::size_t nearest_cluster(const ClusterSpace& space, const PointBlocks& points,
                            std::size_t sample, const std::vector<Cluster>& clusters) {
  std::vector<Lanes> claims(clusters.size() * DM_SIZES);
  std::vector<Lanes> half_squares(clusters.size());
  Lanes ones;
  ones.fill(1);
  const std::size_t lane = sample % DM_LANES;
  const Mixture mixture = space.pack(clusters, 0);
  share_out(view_of(mixture, space.axes()), points.block(sample - lane), ones.data(), claims,
            half_squares);
  const auto owner = std::max_element(
      claims.begin(), claims.end(),
      [&](const auto& left, const auto& right) { return left[lane] < right[lane]; });
  return static_cast<std::size_t>(owner - claims.begin()) / DM_SIZES;
}

void seed_cluster(const ClusterSpace& space, const PointBlocks& points, std::size_t sample,
                  std::vector<Cluster>& clusters) {
  // Its shape is that of the cluster that it was nearest to, with about a fiftieth of the volume.
  Cluster seed = clusters[nearest_cluster(space, points, sample, clusters)];
  const double shrinking =
      std::min(dm_pow(0.02, 2 / static_cast<double>(steered_axes(space))), 0.7);
  for (double& entry : std::span(seed.covariance).first(steered_axes(space) * space.band()))
    entry *= shrinking;
  for (std::size_t axis = 0; axis < steered_axes(space); ++axis)
    seed.centre[axis] = points.at(sample, axis);
  seed.shares = space.ball(1).shares;
  for (double& share : seed.shares) share *= points.weights[sample];
  // A small cluster may be all that covers a faint peak, so none is dropped to make room.
  if (clusters.size() >= most_clusters + spare_clusters) return;
  clusters.push_back(std::move(seed));
}

}  // namespace dicemill
