#include "sampler/methods/mixture_trainer.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/wide.hpp"
#include "sampler/methods/cluster_fit.hpp"
#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

constexpr double tempered_share = 0.2;
/// It bounds every weight by its inverse.
constexpr double uniform_share = 0.05;
constexpr std::size_t most_fitted_points = 4096;
/// Fewer samples than this that are not zero say where to look, but not what shape to take.
constexpr double fewest_hits = 4;

}  // namespace

void MixtureTrainer::train(Session& session, std::uint64_t budget) {
  // Clusters that were fitted to small lessons may have lost a peak, and would never look for it.
  clusters_.clear();
  blanks_ = 0;
  const std::uint64_t first = std::max<std::uint64_t>(budget / 24, 32 * space_.band());
  take_steps(session.shape(), budget, first,
             [&](std::uint64_t samples) { return step(session, samples); });
}

bool MixtureTrainer::step(Session& session, std::uint64_t samples) {
  // While nothing has been seen, look further out in the tails, where rare events are.
  const double radius = 1 + 0.5 * (blanks_ % 6);
  const std::vector<Cluster> start = {space_.ball(radius)};
  const bool is_plain = clusters_.empty() && radius == 1;
  take_lesson(session,
              is_plain ? uniform_proposal() : round_of(clusters_.empty() ? start : clusters_),
              samples);
  std::vector<double> weights = last_lesson().weights;
  const auto hits = static_cast<double>(
      std::count_if(weights.begin(), weights.end(), [](double weight) { return weight > 0; }));
  if (hits < (clusters_.empty() && blanks_ < 6 ? fewest_hits : 1)) {
    ++blanks_;
    return false;
  }
  const bool is_near = temper(weights, std::max(tempered_share, std::min(8 / hits, 0.9))) == 1;
  if (clusters_.empty()) clusters_ = start;
  fit_clusters(space_, thinned(last_lesson().points, weights, most_fitted_points), clusters_);
  return is_near && efficiency() > tempered_share;
}

Round MixtureTrainer::round_of(const std::vector<Cluster>& clusters) const {
  Round round = uniform_proposal();
  round.mixture = space_.pack(clusters, uniform_share);
  return round;
}

std::optional<Round> MixtureTrainer::proposal() const {
  if (clusters_.empty()) return std::nullopt;
  return round_of(clusters_);
}

std::vector<double> MixtureTrainer::weights_at(const PointBlocks& points) const {
  const Mixture mixture = space_.pack(clusters_, uniform_share);
  const dm_mixture view = view_of(mixture, points.axes);
  std::vector<double> weights(points.weights.size());
  std::vector<double> normal(points.axes * DM_LANES);
  run_wide([&] {
    for (std::size_t first = 0; first < weights.size(); first += DM_LANES) {
      const double* block = points.block(first);
      for (std::size_t i = 0; i < normal.size(); ++i) normal[i] = dm_normal_quantile(block[i]);
      dm_mixture_density(view, normal.data(), &weights[first]);
    }
  });
  for (double& weight : weights) weight = 1 / weight;
  return weights;
}

}  // namespace dicemill
