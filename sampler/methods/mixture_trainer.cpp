#include "sampler/methods/mixture_trainer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "common/base/limits.hpp"
#include "kernels/host_model.hpp"
#include "sampler/methods/cluster_fit.hpp"
#include "sampler/search/weights.hpp"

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
/// A fit lacks a cluster if it is this many e-folds thinner at the cluster's centre.
constexpr double far_thinner = 3;
/// A peak that training batches have sampled is in the fit already, and may only look missing
/// because the search drew it too narrow. With its whole share, it would waste half of the samples.
constexpr double share_on_second_try = 0.02;
/// Each one slows every sample, so past this many only deep gaps get their own.
constexpr std::size_t many_components = 24;
constexpr std::size_t most_components = 128;
/// Of its output. A fainter peak is left to the reference points, who add it to the error.
constexpr double least_peak = 1e-7;

double count_hits(const std::vector<double>& weights) {
  return static_cast<double>(
      std::count_if(weights.begin(), weights.end(), [](double weight) { return weight > 0; }));
}

/// Whether the other axes leave one of them little room.
bool is_thin(const Probe& probe) {
  for (std::size_t axis = 0; axis < probe.widths.size(); ++axis) {
    if (probe.factor(axis, axis) < 0.3 * probe.widths[axis]) return true;
  }
  return false;
}

double total_share(const std::vector<Cluster>& clusters) {
  double total = 0;
  for (const Cluster& cluster : clusters) total += cluster.share();
  return total;
}

/// Counts the failures whose weights are like those of the samples that carry an output. A wide
/// cluster also has samples that stand for next to no room.
std::size_t weighty_failures(const std::vector<double>& values, std::size_t output,
                             const std::vector<double>& weights) {
  const std::size_t samples = weights.size();
  const auto size = [&](std::size_t i) {
    return std::fabs(values[i * (values.size() / samples) + output]);
  };
  double mean = 0;
  for (std::size_t i = 0; i < samples; ++i)
    mean += std::isnan(size(i)) ? 0 : size(i) / static_cast<double>(samples);
  double least = std::ranges::max(weights);
  for (std::size_t i = 0; i < samples; ++i) {
    if (size(i) >= mean) least = std::min(least, weights[i]);
  }
  std::size_t failures = 0;
  for (std::size_t i = 0; i < samples; ++i)
    failures += std::isnan(size(i)) && weights[i] >= 1e-3 * least ? 1 : 0;
  return failures;
}

}  // namespace

MixtureTrainer::MixtureTrainer(const Search& search)
    : Trainer(search),
      normal_space_(search.normal_space(), search.is_timid()),
      own_space_(search.own_space(), search.is_timid()) {}

void MixtureTrainer::train(Session& session, std::uint64_t budget) {
  // Clusters that were fitted to small training batches may have lost a peak, and would never look
  // for it. So each training starts afresh, and only then recalls what the search and the last one
  // found.
  if (!fits_.empty()) earlier_ = fits_.front();
  fits_.clear();
  const std::uint64_t halfway = session.samples_spent() + budget / 2;
  const std::uint64_t first = std::max<std::uint64_t>(budget / 48, 32 * own_space_.band());
  take_steps(session.shape(), budget, first, [&](std::uint64_t samples) {
    const bool is_near = step(session, samples);
    if (is_near || fits_.empty() || session.samples_spent() >= halfway) recall();
    return is_near;
  });
  recall();
  if (last_batch().has_failures) check_failures(session);
}

bool MixtureTrainer::step(Session& session, std::uint64_t samples) {
  if (fits_.empty()) {
    sample_batch(session, uniform_proposal(), samples);
  } else {
    const Fit& fit = fits_.front();
    sample_batch(session, round_of(fit, even_share_in_training), samples, &fit.space->links());
  }
  std::vector<double> weights = last_batch().weights;
  const double hits = count_hits(weights);
  // A few heavy samples are a poorer start than the search's peaks.
  const bool has_better_start =
      fits_.empty() && total_share(clusters_at_peaks(own_space_)) >
                           0.1 / static_cast<double>(session.shape().outputs);
  if (hits == 0 || (has_better_start && effective_count(weights) < 4)) return false;
  const double power = temper(weights, std::max(mixture_tempered_share, std::min(8 / hits, 0.9)));
  const bool is_near = power == 1 && efficiency() > mixture_tempered_share;
  if (fits_.empty()) {
    for (const ClusterSpace* space : spaces()) fits_.push_back({space, {space->ball(1)}});
  }
  PointBlocks points =
      thinned(last_batch().points, weights, std::min(most_fitted_points, samples / 2));
  if (last_batch().space == nullptr) points = search().own_space().from_cube(std::move(points));
  learn(points, is_near);
  return is_near;
}

void MixtureTrainer::learn(const PointBlocks& points, bool is_near) {
  const std::vector<double>& weights = points.weights;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto heaviest = std::max_element(weights.begin(), weights.end());
  const double mean = total / static_cast<double>(last_batch().size());
  for (Fit& fit : fits_) {
    const PointBlocks linked = fit.space->links().linked(points);
    const auto densities = fit.space->links().log_densities(
        fit.space->pack(fit.clusters, mixture_uniform_share), linked);
    fit.surprise = fit.space == &normal_space_ ? normal_handicap : 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      fit.surprise -= weights[i] / total * densities[i];
    }
    fit_clusters(*fit.space, linked, fit.clusters);
    fit.tried_centres.merge(fit.added_centres);
    if (*heaviest > outlying_weight * mean) {
      seed_cluster(*fit.space, linked, static_cast<std::size_t>(heaviest - weights.begin()),
                   fit.clusters);
    }
  }
  if (fits_.back().surprise < fits_.front().surprise) std::swap(fits_.front(), fits_.back());
  // Fitting is most of the sampler's time, so a clear loser is not fitted again.
  if (is_near && fits_.back().surprise > fits_.front().surprise + 0.5) fits_.pop_back();
}

std::vector<const ClusterSpace*> MixtureTrainer::spaces() const {
  for (std::size_t axis = 0; axis < own_space_.axes(); ++axis) {
    if (own_space_.links().link(axis).type != DM_NORMAL_LINK) return {&normal_space_, &own_space_};
  }
  return {&normal_space_};
}

std::vector<Cluster> MixtureTrainer::clusters_at_peaks(const ClusterSpace& space) const {
  std::vector<Cluster> clusters;
  const auto outputs = static_cast<double>(search().reference_points().outputs());
  for (const Peak& peak : search().peaks()) {
    const Probe probe = peak.probe.in(space.links());
    if (search().diverges(peak.output) || !probe.is_precise()) continue;
    const double share = dm_exp(peak.log_mass - search().log_size(peak.output)) / outputs;
    if (share * outputs > least_peak) {
      clusters.push_back(space.cluster_at(probe, std::max(share, 1e-4)));
    }
  }
  return clusters;
}

void MixtureTrainer::recall() {
  if (fits_.empty() && earlier_) fits_ = {*earlier_};
  if (fits_.empty()) {
    std::size_t most = 0;
    for (const ClusterSpace* space : spaces()) {
      const std::vector<Cluster> clusters = clusters_at_peaks(*space);
      if (clusters.empty()) continue;
      // The first fit gives the next training batch, and so must have all the peaks.
      const auto place = clusters.size() > most ? fits_.begin() : fits_.end();
      most = std::max(most, clusters.size());
      Fit& fit = *fits_.insert(place, {space, {clusters.front()}});
      fit.added_centres = {clusters.front().centre};
      add_missing(fit, clusters);
    }
    return;
  }
  // Clusters can only join others in their own space.
  const auto same = std::find_if(fits_.begin(), fits_.end(), [&](const Fit& fit) {
    return earlier_ && fit.space == earlier_->space;
  });
  if (same != fits_.end()) {
    const std::size_t before = same->clusters.size();
    const double total = total_share(earlier_->clusters);
    for (Cluster& cluster : earlier_->clusters) {
      for (double& share : cluster.shares) share /= total;
    }
    add_missing(*same, earlier_->clusters);
    if (same->clusters.size() > before) std::swap(*same, fits_.front());
  }
  earlier_.reset();
  take_in_peaks();
}

void MixtureTrainer::take_in_peaks() {
  for (Fit& fit : fits_) add_missing(fit, clusters_at_peaks(*fit.space));
}

std::vector<Lead> MixtureTrainer::heavy_samples() const {
  const TrainingBatch& batch = last_batch();
  if (fits_.empty() || batch.space == nullptr) return {};
  const ClusterSpace& space = *fits_.front().space;
  const std::vector<Cluster>& clusters = fits_.front().clusters;
  const std::vector<double> sizes = batch.sizes();
  const double mean = extent_of(batch.weights, 1, 0).mean;

  // One for each cluster, since the heaviest are mostly at the same edge.
  std::vector<bool> has_lead(clusters.size());
  std::vector<Lead> leads;
  for (const std::size_t sample : best_of(batch.weights, 64)) {
    if (batch.weights[sample] < outlying_weight * mean || leads.size() == 8) break;
    const PointBlocks point = space.links().linked(one_point(point_of(batch.points, sample)));
    const std::size_t nearest = nearest_cluster(space, point, 0, clusters);
    if (has_lead[nearest]) continue;
    has_lead[nearest] = true;
    Probe probe = space.probe_of(clusters[nearest]);
    probe.centre = point_of(point, 0);
    for (double& width : probe.widths) width *= 0.4;
    leads.push_back({std::move(probe), batch.leading_output(sample, sizes)});
  }
  return leads;
}

/// Where a thin ridge bends away from its last cluster, no sample may show even a heavy weight.
Coverage MixtureTrainer::coverage(std::size_t outputs) const {
  Coverage coverage = Trainer::coverage(outputs);
  if (fits_.empty() || last_batch().space == nullptr) return coverage;
  const Fit& fit = fits_.front();
  coverage.space = &fit.space->links();
  std::vector<double> lightness;
  std::vector<Probe> probes;
  for (const Cluster& cluster : fit.clusters) {
    lightness.push_back(1 / cluster.share());
    probes.push_back(fit.space->probe_of(cluster));
  }
  if (std::none_of(probes.begin(), probes.end(), is_thin)) return coverage;
  const PointBlocks linked =
      outputs > 1 ? coverage.space->linked(last_batch().points) : PointBlocks{};
  const std::vector<double> sizes = last_batch().sizes();
  for (const std::size_t index : best_of(lightness, probes.size())) {
    std::size_t output = 0;
    if (outputs > 1) {
      const std::vector<double> squares = probes[index].half_squares(linked);
      const auto end = squares.begin() + std::ssize(last_batch().weights);
      output = last_batch().leading_output(std::min_element(squares.begin(), end) - squares.begin(),
                                           sizes);
    }
    coverage.ridge.push_back({probes[index], output});
  }
  return coverage;
}

/// Adds those of the clusters at whose centres the fit is far too thin. Their shares are of 1.
void MixtureTrainer::add_missing(Fit& fit, const std::vector<Cluster>& clusters) const {
  const ClusterSpace& space = *fit.space;
  // A fit that has only begun has the shares of its peaks, and one that was trained counts points.
  const double total = std::max(total_share(fit.clusters), 1.0);
  Mixture packed = space.pack(fit.clusters, mixture_uniform_share);
  for (Cluster cluster : clusters) {
    if (fit.clusters.size() == most_components) return;
    if (fit.tried_centres.contains(cluster.centre)) {
      const double scale = std::min(share_on_second_try / cluster.share(), 1.0);
      for (double& share : cluster.shares) share *= scale;
    }
    const double margin = far_thinner * (fit.clusters.size() < many_components ? 1 : 2);
    const PointBlocks centre = one_point(cluster.centre);
    const double own = space.links().log_densities(space.pack({cluster}, 0), centre).front();
    if (own + dm_log(cluster.share()) <
        space.links().log_densities(packed, centre).front() + margin)
      continue;
    fit.added_centres.insert(cluster.centre);
    for (double& share : fit.clusters.emplace_back(cluster).shares) share *= total;
    packed = space.pack(fit.clusters, mixture_uniform_share);
  }
}

/// Far out, a failure counts as zero. In the midst of the mass it would bias the result, and must
/// end the run as it does anywhere else.
void MixtureTrainer::check_failures(Session& session) const {
  const std::uint64_t samples = std::min<std::uint64_t>(last_batch().size(), 4096);
  if (fits_.empty() || efficiency() < 0.1 || samples > session.samples_left() / 4) return;
  Fit core = fits_.front();
  for (Cluster& cluster : core.clusters)
    std::fill(cluster.shares.begin() + 2, cluster.shares.end(), 0);
  Round round = round_of(core, 0);
  round.strands = {{session.fresh_addresses(limits::addresses_per_scramble), samples}};
  round.wants_values = true;
  const std::vector<double> values = session.evaluate(round).values;
  if (std::ranges::none_of(values, [](double value) { return std::isnan(value); })) return;
  round.seed = session.seed();
  const std::vector<double> weights = weights_of(session.model(), round);
  std::size_t failures = 0;
  for (std::size_t output = 0; output < session.shape().outputs; ++output) {
    if (!search().diverges(output)) failures += weighty_failures(values, output, weights);
  }
  if (failures < 8) return;
  round.excuses_failures = false;
  session.evaluate(round);
}

Round MixtureTrainer::round_of(const Fit& fit, double even_share) const {
  std::vector<Cluster> clusters = fit.clusters;
  for (Cluster& cluster : clusters) {
    double& tail = cluster.shares[DM_CAUCHY];
    tail = std::max(tail, fit.space->cauchy_share() * cluster.share());
  }
  const double even = even_share * total_share(clusters) / static_cast<double>(clusters.size());
  for (Cluster& cluster : clusters) {
    const double scale = 1 - even_share + even / cluster.share();
    for (double& share : cluster.shares) share *= scale;
  }
  return {.sequence = Sequence::sobol,
          .mixture = fit.space->pack(clusters, mixture_uniform_share),
          .excuses_failures = true};
}

std::optional<Round> MixtureTrainer::proposal() const {
  if (fits_.empty()) return std::nullopt;
  return round_of(fits_.front(), even_share_in_use);
}

std::vector<double> MixtureTrainer::log_densities(const PointBlocks& values) const {
  const Fit& fit = fits_.front();
  return fit.space->links().log_densities(round_of(fit, even_share_in_use).mixture,
                                          fit.space->links().linked(values));
}

}  // namespace dicemill
