#include "cli/report/placement.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "dicemill/job.hpp"
#include "kernels/points.hpp"

namespace dicemill::report {
namespace {

/// The points to draw are split into this many equal lots, which go to the rounds by their sizes.
constexpr std::size_t lots = 64;
constexpr std::size_t most_points = 1U << 17U;
constexpr std::size_t most_numbers = 1U << 22U;
/// Sobol points give smoother pictures, but each axis needs a table.
constexpr std::size_t most_sobol_axes = 64;

/// Cuts the weights' sum into `count` equal parts, and returns the index of the weight in which
/// each part lies.
std::vector<std::size_t> apportion(const std::vector<double>& weights, std::size_t count) {
  double total = 0;
  for (const double weight : weights) total += weight;
  std::vector<std::size_t> owners;
  double passed = 0;
  for (std::size_t i = 0; i < weights.size() && total > 0; ++i) {
    passed += weights[i];
    while (static_cast<double>(owners.size()) + 0.5 < passed / total * static_cast<double>(count)) {
      owners.push_back(i);
    }
  }
  return owners;
}

double value_in_box(const Round& round, const std::vector<Axis>& axes, std::size_t box,
                    std::size_t axis, double unit) {
  if (has_links(round)) return unit;  // it is the value already
  if (round.boxes.empty()) return value_at(axes[axis], unit);
  const std::size_t at = 2 * (box * axes.size() + axis);
  const double start = round.boxes.at(at);
  return axis < round.pinned_axes ? start
                                  : value_at(axes[axis], start + round.boxes[at + 1] * unit);
}

void draw(const Round& round, const std::vector<Axis>& axes, const Strand& addresses,
          Placement& placement) {
  const Round unboxed{
      .sequence = axes.size() <= most_sobol_axes ? Sequence::sobol : Sequence::random,
      .map = round.map,
      .mixture = round.mixture};
  const PointBlocks points = points_of(unboxed, axes.size(), addresses);
  std::vector<double> sizes;
  sizes.reserve(round.strands.size());
  for (const Strand& strand : round.strands) sizes.push_back(static_cast<double>(strand.samples));
  const std::vector<std::size_t> strands = apportion(sizes, addresses.samples);
  for (std::size_t i = 0; i < strands.size(); ++i) {
    if (points.weights[i] == 0) continue;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      placement.values[axis].push_back(
          value_in_box(round, axes, round.strands[strands[i]].box, axis, points.at(i, axis)));
    }
  }
}

void describe(const Round& round, const std::vector<Axis>& axes, Placement& placement) {
  placement.map_bins = round.map.bins;
  placement.components = round.mixture.components;
  for (std::size_t i = 0; i < round.boxes.size(); ++i) {
    placement.boxes.push_back(value_in_box(round, axes, i / 2 / axes.size(), i / 2 % axes.size(),
                                           static_cast<double>(i % 2)));
  }
}

}  // namespace

double value_at(const Axis& axis, double unit) {
  return dm_place(axis.kind, axis.placement, std::clamp(unit, 0x1p-1022, 1 - 0x1p-53)).value;
}

Placement read_placement(const RunReader& reader, std::size_t point, std::size_t first_round) {
  const Job& job = reader.job();
  const std::vector<Axis> axes = axes_of(job.model);
  if (axes.empty()) return {};
  // A built-in method asks for values from boxes only to search for missed peaks. Those probes lie
  // far from the samples that count, so they are left out.
  const bool is_built_in =
      job.command.empty() && std::ranges::count(method_names(), job.method) > 0;
  std::vector<std::size_t> rounds;
  std::vector<double> sizes;
  reader.each_round(point, [&](const RoundSummary& round) {
    if (round.round < first_round || (is_built_in && round.wants_values && round.has_boxes)) return;
    rounds.push_back(round.round);
    sizes.push_back(static_cast<double>(round.samples_done));
  });
  if (rounds.empty()) return {.is_unknown = first_round > 0};
  std::map<std::size_t, std::size_t> lots_by_round;
  for (const std::size_t round : apportion(sizes, lots)) ++lots_by_round[round];

  const std::size_t lot = std::max<std::size_t>(
      std::bit_floor(std::min(most_points, most_numbers / axes.size()) / lots), DM_LANES);
  Placement placement{.values = std::vector<std::vector<double>>(axes.size())};
  bool steers = false;
  std::uint64_t address = 0;
  for (const auto& [index, count] : lots_by_round) {
    const Round round = reader.proposal({point, rounds[index]});
    steers |= round.map.bins > 0 || round.mixture.components > 0 || !round.boxes.empty();
    draw(round, axes, {address, count * lot}, placement);
    address += count * lot;
    if (index == lots_by_round.rbegin()->first) describe(round, axes, placement);
  }
  return steers && !placement.values[0].empty() ? placement : Placement{};
}

}  // namespace dicemill::report
