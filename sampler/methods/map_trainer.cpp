#include "sampler/methods/map_trainer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "kernels/wide.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

constexpr double map_tempered_share = 0.15;
/// Over all axes together, since each costs that much of the samples.
constexpr double map_uniform_share = 0.05;

/// More bins follow a model more closely, until the map falls out of a CPU's caches, or grows too
/// large to send with every round.
std::size_t bins_for(std::size_t axes) {
  if (axes <= 256) return std::clamp<std::size_t>(std::bit_floor(4096 / axes), 256, 1024);
  return std::max<std::size_t>(std::bit_floor(65536 / axes), 32);
}

/// Calls `visit(sample, bin)` for each point's place along one axis.
template <typename Visit>
void each_bin(const AxisMap& map, const PointBlocks& points, std::size_t axis, const Visit& visit) {
  const double* edges = map.edges().data();
  for (std::size_t first = 0; first < points.weights.size(); first += DM_LANES) {
    // A block's searches go side by side, since each alone would wait for its loads.
    const double* places = points.block(first) + axis * DM_LANES;
    std::array<std::size_t, DM_LANES> found{};
    for (std::size_t half = map.bins() / 2; half > 0; half /= 2) {
      DM_EACH_LANE found[lane] += half * (edges[found[lane] + half] <= places[lane]);
    }
    DM_EACH_LANE visit(first + lane, found[lane]);
  }
}

}  // namespace

MapTrainer::MapTrainer(const Search& search)
    : Trainer(search),
      bins_(bins_for(search.own_space().axes())),
      axes_(search.own_space().axes(), AxisMap(bins_)) {}

void MapTrainer::train(Session& session, std::uint64_t budget) {
  // The first steps go far, and need few samples.
  take_steps(session.shape(), budget, budget / (last_batch().size() == 0 ? 256 : 16),
             [&](std::uint64_t samples) { return step(session, samples); });
}

bool MapTrainer::step(Session& session, std::uint64_t samples) {
  sample_batch(session, proposal().value_or(uniform_proposal()), samples);
  std::vector<double> weights = last_batch().weights;
  const bool is_near = temper(weights, map_tempered_share) == 1;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (total == 0) return true;

  // Each bin expects the mean weight. Counting only the excess removes the noise of how many
  // samples it happened to get, so that the fit gets sharper as the weights even out.
  const double mean = total / static_cast<double>(samples);
  const auto bins = static_cast<double>(bins_);
  double noise = 0;
  for (double& weight : weights) {
    weight = (weight - mean) * bins / total;
    noise += weight * weight / bins;
  }
  const std::size_t steered = search().own_space().steered_axes();
  for (std::size_t axis = 0; axis < steered; ++axis) {
    std::vector<double> demand(bins_, 1);
    each_bin(axes_[axis], last_batch().points, axis,
             [&](std::size_t sample, std::size_t bin) { demand[bin] += weights[sample]; });
    axes_[axis].refine(demand, noise, map_uniform_share / static_cast<double>(steered), steered);
  }
  return is_near;
}

std::optional<Round> MapTrainer::proposal() const {
  const auto is_uniform = [](const AxisMap& axis) { return axis.is_uniform(); };
  if (std::all_of(axes_.begin(), axes_.end(), is_uniform)) return std::nullopt;
  Round round = uniform_proposal();
  round.excuses_failures = true;
  round.map.bins = bins_;
  round.map.lines.reserve(axes_.size() * bins_ * 2);
  for (const AxisMap& axis : axes_) {
    for (std::size_t bin = 0; bin < bins_; ++bin) {
      const double width = axis.width(bin);
      round.map.lines.push_back(axis.edges()[bin] - width * static_cast<double>(bin));
      round.map.lines.push_back(width * static_cast<double>(bins_));
    }
  }
  return round;
}

std::vector<double> MapTrainer::log_densities(const PointBlocks& values) const {
  const PointBlocks points = search().own_space().in_cube(values);
  std::vector<double> densities(points.weights.size());
  std::vector<double> in_bins(bins_);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (axes_[axis].is_uniform()) continue;
    run_wide([&] {
      for (std::size_t bin = 0; bin < bins_; ++bin) {
        in_bins[bin] = -dm_log(axes_[axis].width(bin) * static_cast<double>(bins_));
      }
    });
    each_bin(axes_[axis], points, axis,
             [&](std::size_t sample, std::size_t bin) { densities[sample] += in_bins[bin]; });
  }
  return densities;
}

std::optional<PointBlocks> MapTrainer::unmapped(const PointBlocks& values) const {
  const PointBlocks points = search().own_space().in_cube(values);
  PointBlocks places = points;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const AxisMap& map = axes_[axis];
    each_bin(map, points, axis, [&](std::size_t sample, std::size_t bin) {
      const double within = (points.at(sample, axis) - map.edges()[bin]) / map.width(bin);
      places.coordinates[places.index_of(sample, axis)] =
          dm_inside_unit((static_cast<double>(bin) + within) / static_cast<double>(bins_));
    });
  }
  return places;
}

}  // namespace dicemill
