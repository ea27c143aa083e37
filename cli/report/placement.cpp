#include "cli/report/placement.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "common/base/error.hpp"
#include "dicemill/job.hpp"
#include "kernels/points.hpp"
#include "sampler/search/space.hpp"
#include "sampler/store/points.hpp"

namespace dicemill::report {
namespace {

/// The rounds share the points in this many equal lots.
constexpr std::size_t lots = 64;
constexpr std::size_t most_points = 1U << 17U;
constexpr std::size_t most_numbers = 1U << 22U;
/// Sobol points give smoother pictures, but each axis needs a table.
constexpr std::size_t most_sobol_axes = 64;

template <typename T>
std::vector<T> items_in(const std::string& blob) {
  std::vector<T> items(blob.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), blob.data(), items.size() * sizeof(T));
  return items;
}

/// Deals out `count` equal parts of the weights' sum, and returns whose each one is.
std::vector<std::size_t> dealt(const std::vector<double>& weights, std::size_t count) {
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

/// The first release laid a mixture out with four sizes and with links that were not yet in the
/// model's units. This is the same mixture as it is laid out now, as far as its points go.
Mixture with_full_links(const Mixture& old, const Model& model) {
  constexpr std::size_t sizes = 4;
  const std::size_t axes = model.axes();
  if (old.numbers.size() !=
      1 + sizes + axes + old.components * (2 * sizes + axes * (1 + old.band))) {
    throw Error("a mixture has the wrong count of numbers");
  }
  const Space normal = Space::normal(model);
  const Space own = Space::own(model);
  auto next = old.numbers.begin() + 1 + sizes;
  std::vector<dm_link> links;
  for (std::size_t axis = 0; axis < axes; ++axis)
    links.push_back((*next++ == 0 ? normal : own).link(axis));
  const auto unit = [&](std::size_t axis) {
    return links[axis].type == DM_STRAIGHT_LINK ? links[axis].axis
                                                : dm_axis{.origin = 0, .scale = 1};
  };
  Mixture mixture{old.components, old.band, mixture_along(links).numbers};
  std::vector<double>& numbers = mixture.numbers;
  numbers.insert(numbers.end(), old.numbers.begin(), old.numbers.begin() + 1 + sizes);
  numbers.push_back(1);
  const auto length = static_cast<std::ptrdiff_t>(2 * sizes + axes * (1 + old.band));
  for (std::size_t component = 1; component <= old.components; ++component) {
    numbers.insert(numbers.end(), next, next + sizes);
    numbers.push_back(component < old.components ? next[length] : 1);
    numbers.insert(numbers.end(), next + sizes, next + 2 * sizes);
    numbers.push_back(-HUGE_VAL);
    next += 2 * sizes;
    for (std::size_t axis = 0; axis < axes; ++axis)
      numbers.push_back(unit(axis).origin + unit(axis).scale * *next++);
    for (std::size_t row = 0; row < axes; ++row) {
      for (std::size_t back = old.band; back-- > 0;)
        numbers.push_back(*next++ / (back <= row ? unit(row - back).scale : 1));
    }
  }
  return mixture;
}

Round read_round(Database& database, std::size_t point, const std::string& number) {
  const auto rows = database.run(
      "SELECT map_bins, map, mixture_components, mixture_band, mixture, boxes, pinned_axes, "
      "strands FROM rounds JOIN proposals ON proposal = hash WHERE point = ? AND round = ?",
      {static_cast<std::int64_t>(point), static_cast<std::int64_t>(std::stoll(number))});
  if (rows.empty()) throw Error("round {} has no proposal", number);
  const auto& row = rows[0];
  return {.map = {std::stoul(row[0]), items_in<double>(row[1])},
          .mixture = {std::stoul(row[2]), std::stoul(row[3]), items_in<double>(row[4])},
          .boxes = items_in<double>(row[5]),
          .pinned_axes = std::stoul(row[6]),
          .strands = items_in<Strand>(row[7])};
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
  const std::vector<std::size_t> strands = dealt(sizes, addresses.samples);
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

Placement read_placement(Database& database, const Job& job, std::size_t point) {
  const std::vector<Axis> axes = axes_of(job.model);
  if (axes.empty()) return {};
  // A built-in method's only values from boxes are the probes of its search, which go far afield.
  const auto names = method_names();
  const bool is_built_in =
      job.command.empty() && std::find(names.begin(), names.end(), job.method) != names.end();
  const Epoch epoch = read_epoch(database, point).value_or(Epoch{});
  const auto rounds = database.run(
      "SELECT round, samples_done FROM rounds JOIN proposals ON proposal = hash WHERE point = ? "
      "AND round >= ? AND NOT (? AND wants_values AND length(boxes) > 0) ORDER BY round",
      {static_cast<std::int64_t>(point), static_cast<std::int64_t>(epoch.first_round),
       std::int64_t{is_built_in ? 1 : 0}});
  if (rounds.empty()) return {.is_unknown = epoch.first_round > 0};
  std::vector<double> sizes;
  sizes.reserve(rounds.size());
  for (const auto& row : rounds) sizes.push_back(std::stod(row[1]));
  std::map<std::size_t, std::size_t> lots_by_round;
  for (const std::size_t round : dealt(sizes, lots)) ++lots_by_round[round];

  const std::size_t lot = std::max<std::size_t>(
      std::bit_floor(std::min(most_points, most_numbers / axes.size()) / lots), DM_LANES);
  const Shape shape = Layout(job.model).shape;
  Placement placement{.values = std::vector<std::vector<double>>(axes.size())};
  bool steers = false;
  std::uint64_t address = 0;
  for (const auto& [index, count] : lots_by_round) {
    Round round = read_round(database, point, rounds[index][0]);
    if (epoch.methods == 1 && round.mixture.components > 0) {
      round.mixture = with_full_links(round.mixture, job.model);
    }
    round.parameters.resize(shape.parameters);
    check_round(round, shape);
    steers |= round.map.bins > 0 || round.mixture.components > 0 || !round.boxes.empty();
    draw(round, axes, {address, count * lot}, placement);
    address += count * lot;
    if (index == lots_by_round.rbegin()->first) describe(round, axes, placement);
  }
  return steers && !placement.values[0].empty() ? placement : Placement{};
}

}  // namespace dicemill::report
