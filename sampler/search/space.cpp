#include "sampler/search/space.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/inputs/paths.hpp"
#include "kernels/layout.hpp"
#include "kernels/wide.hpp"

namespace dicemill {
namespace {

constexpr double furthest_value = 1e150;

/// A value's distances from the two ends of the unit interval. The smaller one is precise.
struct Tails {
  double lower = 0;
  double upper = 0;
};

Tails tails_of(int kind, const dm_axis& axis, double value) {
  const double offset = (value - axis.origin) / axis.scale;
  if (kind == DM_HALF_LINE) return {offset / (1 + offset), 1 / (1 + offset)};
  if (kind == DM_WHOLE_LINE) {
    const double tail = 1 / (1 + 2 * dm_fabs(value) + dm_sqrt(1 + 4 * value * value));
    return value < 0 ? Tails{tail, 1 - tail} : Tails{1 - tail, tail};
  }
  if (kind == DM_EXPONENTIAL) return {-dm_expm1(-offset), dm_exp(-offset)};
  return {offset, ((axis.origin + axis.scale) - value) / axis.scale};
}

double along_normal_link(int kind, const dm_axis& axis, double value) {
  if (kind == DM_NORMAL) return (value - axis.origin) / axis.scale;
  if (kind == DM_LOGNORMAL) return (dm_log(value) - axis.origin) / axis.scale;
  const auto [lower, upper] = tails_of(kind, axis, value);
  const double size = dm_normal_quantile(dm_clamp(lower < upper ? lower : upper, 0x1p-1022, 0.5));
  return lower < upper ? size : -size;
}

double place_in_cube(int kind, const dm_axis& axis, double value) {
  if (kind != DM_NORMAL && kind != DM_LOGNORMAL) return tails_of(kind, axis, value).lower;
  return 0.5 * dm_erfc(along_normal_link(kind, axis, value) * -DM_SQRT_HALF);
}

/// Calls `visit(link, first)` for each row of DM_LANES coordinates.
template <typename Visit>
void each_row(const std::vector<dm_link>& links, const PointBlocks& points, const Visit& visit) {
  run_wide([&] {
    for (std::size_t first = 0; first < points.coordinates.size(); first += DM_LANES) {
      visit(links[first / DM_LANES % links.size()], first);
    }
  });
}

/// Calls `visit(kind)` with a constant, so that its loop has no branches left.
template <typename Visit>
void with_kind(const dm_link& link, const Visit& visit) {
  [&]<int... Kinds>(std::integer_sequence<int, Kinds...>) {
    ((link.kind == Kinds ? visit(std::integral_constant<int, Kinds>()) : void()), ...);
  }
  (std::make_integer_sequence<int, DM_EXPONENTIAL + 1>());
}

dm_link link_for(const Axis& axis, bool is_own) {
  const dm_axis& at = axis.placement;
  const bool is_infinite = dm_is_infinite_axis(axis.kind) != 0;
  const bool has_width = axis.kind == DM_UNIT || axis.kind == DM_BOUNDED || axis.kind == DM_UNIFORM;
  // Any place will do but the middle, where models like to be singular.
  constexpr double stand_in = 0.3183;
  dm_link link{.type = DM_NORMAL_LINK,
               .kind = axis.kind,
               .low_wall = axis.kind == DM_WHOLE_LINE ? -furthest_infinite_tail : -furthest_tail,
               .high_wall = is_infinite ? furthest_infinite_tail : furthest_tail,
               .stand_in = stand_in,
               .log_width = has_width ? dm_log(at.scale) : 0,
               .axis = at};
  if (is_own && (is_infinite || has_width)) {
    link.type = DM_STRAIGHT_LINK;
    link.low_wall = is_infinite ? std::max(at.least, -furthest_value) : at.least;
    link.high_wall = is_infinite ? std::min(at.most, furthest_value) : at.most;
    link.stand_in = dm_place(axis.kind, at, stand_in).value;
  }
  return link;
}

std::size_t steered_axes_of(const Model& model) {
  // Up to this many axes, a fit can learn even their correlations.
  constexpr std::size_t few_axes = 32;
  if (model.axes() <= few_axes) return model.axes();
  // A lone path's first 16 components carry 99% of its variance.
  std::size_t components = 12;
  for (const Input& input : model.inputs)
    components += input.is_path() ? 4 * input.axes() / input.steps() : 0;
  const std::size_t steps = inputs::path_steps(model);
  return model.axes() - steps + std::min(components, steps);
}

}  // namespace

Space::Space(const Model& model, bool is_own) : steered_axes_(steered_axes_of(model)) {
  for (const Axis& axis : axes_of(model)) links_.push_back(link_for(axis, is_own));
}

void Space::put_wall(std::size_t axis, double value) {
  dm_link& link = links_[axis];
  const double wall = along(axis, value);
  (wall < link.stand_in ? link.low_wall : link.high_wall) = wall;
}

double Space::along(std::size_t axis, double value) const {
  const dm_link& link = links_[axis];
  if (link.type == DM_STRAIGHT_LINK) return value;
  return along_normal_link(link.kind, link.axis, value);
}

double Space::value_at(std::size_t axis, double along) const {
  const dm_link& link = links_[axis];
  std::array<double, DM_LANES> row{};
  std::array<double, DM_LANES> values{};
  row.fill(std::clamp(along, link.low_wall, link.high_wall));
  run_wide([&] { dm_leave_link(link, row.data(), values.data()); });
  return values.front();
}

PointBlocks Space::linked(PointBlocks values) const {
  each_row(links_, values, [&](const dm_link link, std::size_t first) {
    if (link.type == DM_STRAIGHT_LINK) return;
    double* row = &values.coordinates[first];
    with_kind(link, [&](auto kind) {
      DM_EACH_LANE row[lane] = along_normal_link(kind, link.axis, row[lane]);
    });
  });
  return values;
}

PointBlocks Space::placed(const PointBlocks& linked) const {
  PointBlocks values = linked;
  each_row(links_, linked, [&](const dm_link& link, std::size_t first) {
    dm_leave_link(link, &linked.coordinates[first], &values.coordinates[first]);
  });
  return values;
}

PointBlocks Space::in_cube(PointBlocks values) const {
  each_row(links_, values, [&](const dm_link link, std::size_t first) {
    double* row = &values.coordinates[first];
    with_kind(link, [&](auto kind) {
      DM_EACH_LANE row[lane] = dm_inside_unit(place_in_cube(kind, link.axis, row[lane]));
    });
  });
  return values;
}

PointBlocks Space::from_cube(PointBlocks cube) const {
  each_row(links_, cube, [&](const dm_link link, std::size_t first) {
    double* row = &cube.coordinates[first];
    with_kind(link, [&](auto kind) {
      DM_EACH_LANE row[lane] = dm_place(kind, link.axis, row[lane]).value;
    });
  });
  return cube;
}

std::vector<double> Space::axis_stretches(const PointBlocks& values) const {
  std::vector<double> sums(values.weights.size());
  each_row(links_, values, [&](const dm_link& link, std::size_t first) {
    dm_add_axis_stretch(link, &values.coordinates[first],
                        &sums[first / DM_LANES / axes() * DM_LANES]);
  });
  return sums;
}

std::vector<double> Space::link_stretches(const PointBlocks& linked) const {
  std::vector<double> sums(linked.weights.size());
  each_row(links_, linked, [&](const dm_link& link, std::size_t first) {
    dm_add_link_stretch(link, &linked.coordinates[first],
                        &sums[first / DM_LANES / axes() * DM_LANES]);
  });
  return sums;
}

std::vector<double> Space::log_densities(const Mixture& mixture, const PointBlocks& linked) const {
  const dm_mixture view = view_of(mixture, axes());
  std::vector<double> densities(linked.weights.size());
  run_wide([&] {
    for (std::size_t first = 0; first < densities.size(); first += DM_LANES) {
      dm_log_density(view, linked.block(first), &densities[first]);
    }
  });
  return densities;
}

std::vector<double> point_of(const PointBlocks& points, std::size_t sample) {
  std::vector<double> point(points.axes);
  for (std::size_t axis = 0; axis < points.axes; ++axis) point[axis] = points.at(sample, axis);
  return point;
}

PointBlocks one_point(std::span<const double> point) {
  PointBlocks points{point.size()};
  append_point(points, 0, point, 1);
  return points;
}

void append_point(PointBlocks& points, std::size_t count, std::span<const double> point,
                  double weight) {
  const std::size_t lane = count % DM_LANES;
  if (lane == 0) {
    for (const double value : point) {
      points.coordinates.insert(points.coordinates.end(), DM_LANES, value);
    }
    points.weights.resize(count + DM_LANES);
  }
  double* block = &points.coordinates[(count - lane) * points.axes];
  for (std::size_t axis = 0; axis < points.axes; ++axis)
    block[axis * DM_LANES + lane] = point[axis];
  points.weights[count] = weight;
}

}  // namespace dicemill
