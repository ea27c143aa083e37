#include "sampler/methods/mixture_trainer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/layout.hpp"
#include "sampler/methods/cluster_fit.hpp"
#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

constexpr double mixture_tempered_share = 0.2;
/// It bounds every weight by its inverse.
constexpr double mixture_uniform_share = 0.05;
/// What the clusters get in equal parts, whatever they have found: a faint peak may yet grow.
constexpr double even_share_in_training = 0.25;
constexpr double even_share_in_use = 0.05;
constexpr std::size_t most_fitted_points = 4096;
/// Normal links bend a straight ridge near the walls, and so leave gaps that few samples show.
constexpr double normal_handicap = 0.05;
/// A point that weighs this many times the mean lies where the clusters are too thin.
constexpr double outlying_weight = 16;

std::vector<int> own_links(const Model& model) {
  std::vector<int> links;
  for (const Axis& axis : axes_of(model)) {
    const bool has_walls =
        axis.kind == DM_UNIT || axis.kind == DM_BOUNDED || axis.kind == DM_UNIFORM;
    links.push_back(has_walls                    ? DM_STRAIGHT_LINK
                    : axis.kind == DM_HALF_LINE  ? DM_HALF_LINE_LINK
                    : axis.kind == DM_WHOLE_LINE ? DM_WHOLE_LINE_LINK
                                                 : DM_NORMAL_LINK);
  }
  return links;
}

double count_hits(const std::vector<double>& weights) {
  return static_cast<double>(
      std::count_if(weights.begin(), weights.end(), [](double weight) { return weight > 0; }));
}

double total_share(const std::vector<Cluster>& clusters) {
  double total = 0;
  for (const Cluster& cluster : clusters) total += cluster.share();
  return total;
}

}  // namespace

MixtureTrainer::MixtureTrainer(const Model& model)
    : normal_space_(std::vector<int>(model.axes(), DM_NORMAL_LINK)), own_space_(own_links(model)) {}

void MixtureTrainer::train(Session& session, std::uint64_t budget) {
  // Clusters that were fitted to small lessons may have lost a peak, and would never look for it.
  // So each training starts afresh, and only then recalls what the last one found.
  if (!fits_.empty()) earlier_ = fits_.front();
  fits_.clear();
  blanks_ = 0;
  const std::uint64_t halfway = session.samples_spent() + budget / 2;
  const std::uint64_t first = std::max<std::uint64_t>(budget / 24, 32 * own_space_.band());
  take_steps(session.shape(), budget, first, [&](std::uint64_t samples) {
    const bool is_near = step(session, samples);
    if (is_near || session.samples_spent() >= halfway) recall();
    return is_near;
  });
  recall();
}

bool MixtureTrainer::step(Session& session, std::uint64_t samples) {
  // While nothing is seen, every other lesson looks further out in the tails, where rare events
  // are.
  const double widening = blanks_ % 2 == 0 ? 1 : 2 + (blanks_ / 2) % 3;
  const Fit start = {&normal_space_, {normal_space_.ball(widening)}};
  Round round =
      fits_.empty() ? uniform_proposal() : round_of(fits_.front(), even_share_in_training);
  if (fits_.empty() && widening > 1)
    round.mixture = normal_space_.pack(start.clusters, mixture_uniform_share);
  take_lesson(session, std::move(round), samples);

  std::vector<double> weights = last_lesson().weights;
  const double hits = count_hits(weights);
  // A lone hit may be the edge of one of several rare events, of which a wider look shows more.
  if (hits < (fits_.empty() && blanks_ < 2 ? 8 : 1)) {
    ++blanks_;
    return false;
  }
  const double power = temper(weights, std::max(mixture_tempered_share, std::min(8 / hits, 0.9)));
  const bool is_near = power == 1 && efficiency() > mixture_tempered_share;
  if (fits_.empty()) {
    fits_ = {start, {&own_space_, {own_space_.ball(1)}}};
    widening_ = widening;
  }
  learn(thinned(last_lesson().points, weights, std::min(most_fitted_points, samples / 2)), is_near);
  return is_near;
}

void MixtureTrainer::learn(const PointBlocks& points, bool is_near) {
  const std::vector<double>& weights = points.weights;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto heaviest = std::max_element(weights.begin(), weights.end());
  const double mean = total / static_cast<double>(last_lesson().size());
  for (Fit& fit : fits_) {
    const PointBlocks linked = fit.space->linked(points);
    const auto densities =
        fit.space->densities(fit.space->pack(fit.clusters, mixture_uniform_share), linked);
    fit.surprise = fit.space == &normal_space_ ? normal_handicap : 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      fit.surprise -= weights[i] / total * dm_log(densities[i]);
    }
    fit_clusters(*fit.space, linked, fit.clusters);
    if (*heaviest > outlying_weight * mean) {
      seed_cluster(*fit.space, linked, static_cast<std::size_t>(heaviest - weights.begin()),
                   fit.clusters);
    }
  }
  if (fits_.back().surprise < fits_.front().surprise) std::swap(fits_.front(), fits_.back());
  // Fitting is most of the sampler's time, so a clear loser is not fitted again.
  if (is_near && fits_.back().surprise > fits_.front().surprise + 0.5) fits_.pop_back();
}

void MixtureTrainer::recall() {
  if (!earlier_) return;
  const Fit earlier = *std::exchange(earlier_, std::nullopt);
  if (fits_.empty()) {
    fits_ = {earlier};
    return;
  }
  // The earlier clusters' centres, as points of the cube.
  const std::size_t axes = own_space_.axes();
  const Mixture before = earlier.space->pack(earlier.clusters, mixture_uniform_share);
  PointBlocks centres{axes, std::vector<double>(axes * DM_LANES, 0.5),
                      std::vector<double>(DM_LANES)};
  for (std::size_t i = 0; i < earlier.clusters.size(); ++i) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const int link = dm_link(view_of(before, axes), static_cast<int>(axis));
      centres.coordinates[axis * DM_LANES + i] =
          dm_inside_unit(dm_back_along_link(link, earlier.clusters[i].centre[axis]));
    }
  }
  const auto then = earlier.space->densities(before, earlier.space->linked(centres));
  const auto now = weights_at(centres);
  std::vector<Cluster> forgotten;
  for (std::size_t i = 0; i < earlier.clusters.size(); ++i) {
    if (then[i] * now[i] > 1000) forgotten.push_back(earlier.clusters[i]);
  }
  if (forgotten.empty()) return;

  // They can only join clusters in their own space.
  const auto same = std::find_if(fits_.begin(), fits_.end(),
                                 [&](const Fit& fit) { return fit.space == earlier.space; });
  if (same == fits_.end()) return;
  const double scale = total_share(same->clusters) / total_share(earlier.clusters);
  for (Cluster& cluster : forgotten) {
    for (double& share : cluster.shares) share *= scale;
    add_cluster(std::move(cluster), same->clusters);
  }
  std::swap(*same, fits_.front());
}

Round MixtureTrainer::round_of(const Fit& fit, double even_share) const {
  std::vector<Cluster> clusters = fit.clusters;
  const double even = even_share * total_share(clusters) / static_cast<double>(clusters.size());
  for (Cluster& cluster : clusters) {
    const double scale = 1 - even_share + even / cluster.share();
    for (double& share : cluster.shares) share *= scale;
    fit.space->rein_in(cluster);
  }
  // Where one rare event was found by a wide look, others may be.
  if (widening_ > 1 && fit.space == &normal_space_) {
    Cluster& scout = clusters.emplace_back(normal_space_.ball(widening_));
    for (double& share : scout.shares) share *= even_share / 2 * total_share(fit.clusters);
  }
  Round round = uniform_proposal();
  round.mixture = fit.space->pack(clusters, mixture_uniform_share);
  return round;
}

std::optional<Round> MixtureTrainer::proposal() const {
  if (fits_.empty()) return std::nullopt;
  return round_of(fits_.front(), even_share_in_use);
}

std::vector<double> MixtureTrainer::weights_at(const PointBlocks& points) const {
  const Fit& fit = fits_.front();
  std::vector<double> weights =
      fit.space->densities(round_of(fit, even_share_in_use).mixture, fit.space->linked(points));
  for (double& weight : weights) weight = 1 / weight;
  return weights;
}

}  // namespace dicemill
