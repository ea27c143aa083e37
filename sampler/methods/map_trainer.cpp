#include "sampler/methods/map_trainer.hpp"

#include <algorithm>
#include <numeric>

#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

constexpr double tempered_share = 0.15;
/// Over all axes together, since each costs that much of the samples.
constexpr double uniform_share = 0.05;

std::size_t bin_at(const std::vector<double>& edges, double place) {
  std::size_t found = 0;
  for (std::size_t half = AxisMap::bins / 2; half > 0; half /= 2) {
    found += edges[found + half] <= place ? half : 0;
  }
  return found;
}

}  // namespace

void MapTrainer::step(Session& session, std::uint64_t samples) {
  lesson_ = {};  // two at once would double the memory
  lesson_ = take_lesson(session, proposal().value_or(Round{}), samples);
  std::vector<double> weights = lesson_.weights;
  is_far_off_ = temper(weights, tempered_share) < 1;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (total == 0) return;

  // Each bin expects the mean weight. Counting only the excess removes the noise of how many
  // samples it happened to get, so that the fit gets sharper as the weights even out.
  const double mean = total / static_cast<double>(samples);
  double noise = 0;
  for (double& weight : weights) {
    weight = (weight - mean) * AxisMap::bins / total;
    noise += weight * weight / AxisMap::bins;
  }
  std::vector<std::vector<double>> demands(axes_.size(), std::vector<double>(AxisMap::bins, 1));
  for (std::size_t sample = 0; sample < samples; ++sample) {
    const double* point = lesson_.point(sample);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      demands[axis][bin_at(axes_[axis].edges(), point[axis])] += weights[sample];
    }
  }
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    axes_[axis].refine(demands[axis], noise, uniform_share / static_cast<double>(axes_.size()));
  }
}

std::optional<Round> MapTrainer::proposal() const {
  const auto is_uniform = [](const AxisMap& axis) { return axis.is_uniform(); };
  if (std::all_of(axes_.begin(), axes_.end(), is_uniform)) return std::nullopt;
  Round round{.map = {.bins = AxisMap::bins}};
  round.map.cells.reserve(axes_.size() * AxisMap::bins);
  for (const AxisMap& axis : axes_) {
    for (std::size_t bin = 0; bin < AxisMap::bins; ++bin) round.map.cells.push_back(axis.bin(bin));
  }
  return round;
}

}  // namespace dicemill
