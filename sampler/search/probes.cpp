#include "sampler/search/probes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "common/base/limits.hpp"
#include "kernels/layout.hpp"
#include "kernels/portable/columns.h"
#include "kernels/round.hpp"
#include "kernels/wide.hpp"

namespace dicemill {
namespace {

/// In a round's points and values, for the sake of memory.
constexpr std::size_t most_numbers = 1 << 21;

}  // namespace

Probe Probe::whole(const Space& normal) {
  return {&normal, std::vector<double>(normal.axes(), 0), std::vector<double>(normal.axes(), 1)};
}

Probe Probe::in(const Space& other) const {
  Probe moved{&other, centre, widths, shape};
  for (std::size_t axis = 0; axis < centre.size(); ++axis) {
    if (other.link(axis).type == space->link(axis).type) continue;
    const auto at = [&](double steps) {
      return other.along(axis, space->value_at(axis, centre[axis] + steps * widths[axis]));
    };
    moved.centre[axis] = at(0);
    // A side that runs into a wall, or far out along an infinite axis, says little of the width.
    const auto [less, more] = std::minmax(
        {std::fabs(at(-0.5) - moved.centre[axis]), std::fabs(at(0.5) - moved.centre[axis])});
    if (!shape.empty() && at(0.5) < at(-0.5)) {
      for (std::size_t column = 0; column <= axis; ++column)
        moved.shape[axis * centre.size() + column] *= -1;
    }
    moved.widths[axis] = 2 * (less > 0 ? std::min(more, 2 * less) : more);
  }
  return moved;
}

Probe Probe::unsheared() const {
  Probe plain{space, centre, widths};
  for (std::size_t axis = 0; axis < centre.size(); ++axis)
    plain.widths[axis] = std::fabs(factor(axis, axis));
  return plain;
}

bool Probe::is_precise() const {
  for (std::size_t axis = 0; axis < centre.size(); ++axis) {
    const double unit = space->link(axis).type == DM_NORMAL_LINK ? 1 : 0;
    const double least = std::fabs(factor(axis, axis));
    if (!(least > 0x1p-42 * (std::fabs(centre[axis]) + unit) && least > 1e-140) ||
        widths[axis] > 1e140) {
      return false;
    }
  }
  return true;
}

double Probe::log_volume() const {
  double sum = 0;
  run_wide([&] {
    for (std::size_t axis = 0; axis < centre.size(); ++axis)
      sum += dm_log(std::fabs(factor(axis, axis)));
  });
  return sum;
}

std::vector<double> Probe::half_squares(const PointBlocks& linked) const {
  std::vector<double> sums(linked.weights.size());
  std::vector<std::array<double, DM_LANES>> steps(centre.size());
  run_wide([&] {
    for (std::size_t first = 0; first < sums.size(); first += DM_LANES) {
      for (std::size_t row = 0; row < centre.size(); ++row) {
        const double* along = linked.block(first) + row * DM_LANES;
        std::array<double, DM_LANES> rest;
        DM_EACH_LANE rest[lane] = along[lane] - centre[row];
        for (std::size_t column = 0; column < row && !shape.empty(); ++column) {
          const double entry = factor(row, column);
          DM_EACH_LANE rest[lane] -= entry * steps[column][lane];
        }
        const double scale = 1 / factor(row, row);
        DM_EACH_LANE rest[lane] *= scale;
        DM_EACH_LANE sums[first + lane] += 0.5 * rest[lane] * rest[lane];
        steps[row] = rest;
      }
    }
  });
  return sums;
}

SobolPoints::SobolPoints(std::uint64_t seed, std::uint64_t first_address, std::size_t axes)
    : round_{.seed = seed, .sequence = Sequence::sobol},
      planner_(axes),
      first_(first_address),
      axes_(axes),
      block_(DM_ROOM_FOR(axes) * DM_LANES),
      weights_(DM_LANES) {
  planner_.set_round(round_);
}

std::vector<double> SobolPoints::at(std::uint64_t sample) {
  const std::uint64_t lane = sample % DM_LANES;
  if (std::exchange(made_, sample - lane) != sample - lane) {
    planner_.make_block(first_ + sample - lane, 0, block_.data(), weights_.data());
  }
  std::vector<double> point(axes_);
  for (std::size_t axis = 0; axis < axes_; ++axis) point[axis] = block_[axis * DM_LANES + lane];
  return point;
}

Probe spacing_of(Probe probe, double samples) {
  if (!probe.shape.empty()) probe = probe.unsheared();
  const double factor =
      std::min(dm_pow(samples, -1 / static_cast<double>(probe.widths.size())) * 1.5, 0.25);
  for (double& width : probe.widths) width *= factor;
  return probe;
}

Prober::Prober(Session& session) : session_(session) {
  for (const Column& column : Layout(session.model()).columns) {
    if (column.kind == DM_EXP) log_outputs_.push_back(column.target);
  }
}

void Prober::allow(std::uint64_t samples) { end_ = session_.samples_spent() + samples; }

bool Prober::can_afford(std::uint64_t samples) const {
  return session_.samples_spent() + samples <= end_ && samples <= session_.samples_left() / 4;
}

std::size_t Prober::fitting(std::size_t wanted, std::size_t probes) const {
  const std::size_t room = most_numbers / (shape().axes + shape().outputs) / probes;
  return std::bit_floor(std::min(wanted, room));
}

Round Prober::round_of(std::span<const Probe> probes, std::size_t each) const {
  Round round{.sequence = Sequence::sobol,
              .mixture = probes.front().space->links(),
              .wants_values = true,
              .excuses_failures = true};
  const auto is_sheared = [](const Probe& probe) { return !probe.shape.empty(); };
  const std::size_t axes = shape().axes;
  const std::size_t band = round.mixture.band =
      std::any_of(probes.begin(), probes.end(), is_sheared) ? axes : 1;
  for (const Probe& probe : probes) {
    round.strands.push_back({address_, each, round.strands.size()});
    for (std::size_t row = 0; row < axes; ++row) {
      round.boxes.push_back(probe.centre[row]);
      for (std::size_t back = band; back-- > 0;)
        round.boxes.push_back(back <= row ? probe.factor(row, row - back) : 0);
    }
  }
  return round;
}

Looks Prober::look(std::span<const Probe> probes, std::size_t each) {
  address_ = session_.fresh_addresses(limits::addresses_per_scramble);
  return look_again(probes, each);
}

Looks Prober::look_again(std::span<const Probe> probes, std::size_t each) {
  Round round = round_of(probes, each);
  return located(probes, round, session_.evaluate(round).values);
}

std::vector<Find> Prober::sift(std::span<const Probe> probes, std::span<const Probe> twins,
                               std::uint64_t each, std::vector<double> thresholds,
                               std::size_t most) {
  address_ = session_.fresh_addresses(limits::addresses_per_scramble);
  Round round = round_of(probes, each);
  round.sieve = {thresholds, twins.empty() ? std::vector<double>{} : round_of(twins, each).boxes};
  const RoundResult result = session_.evaluate(round);

  struct Kept {
    std::uint64_t item = 0;
    std::size_t output = 0;
    double share = 0;
  };
  std::vector<Kept> kept;
  for (std::size_t i = 0; i < result.kept.size(); ++i) {
    Kept& own = kept.emplace_back(Kept{result.kept[i]});
    for (std::size_t output = 0; output < thresholds.size(); ++output) {
      const double size = std::fabs(result.values[i * thresholds.size() + output]);
      const double share = thresholds[output] > 0 ? size / thresholds[output] : size;
      if (share > own.share) own = {own.item, output, share};
    }
  }
  std::stable_sort(kept.begin(), kept.end(),
                   [](const Kept& left, const Kept& right) { return left.share > right.share; });

  SobolPoints points(session_.seed(), address_, shape().axes);
  std::vector<Find> finds;
  std::vector<std::size_t> taken(probes.size());
  for (const auto [item, output, share] : kept) {
    const Probe& probe = probes[item / each];
    if (taken[item / each]++ >= most) continue;
    Probe around = spacing_of(probe, static_cast<double>(each));
    const std::vector<double> place = points.at(item % each);
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
      around.centre[axis] += probe.widths[axis] * dm_normal_quantile(place[axis]);
    }
    finds.push_back({item / each, std::move(around), output, share});
  }
  return finds;
}

Looks Prober::located(std::span<const Probe> probes, const Round& round,
                      std::vector<double> values) const {
  const std::size_t each = round.strands.front().samples;
  const Space& space = *probes.front().space;
  const std::size_t axes = space.axes();
  PointBlocks normals = points_of({.seed = session_.seed(), .sequence = Sequence::sobol}, axes,
                                  {address_, std::max<std::size_t>(each, DM_LANES)});
  run_wide([&] {
    for (double& coordinate : normals.coordinates) coordinate = dm_normal_quantile(coordinate);
  });

  const std::size_t count = probes.size() * each;
  const std::size_t padded = (count + DM_LANES - 1) / DM_LANES * DM_LANES;
  Looks looks{.outputs = shape().outputs,
              .each = each,
              .log_densities = std::vector<double>(padded),
              .linked = {axes, std::vector<double>(padded * axes), std::vector<double>(padded, 1)},
              .values = std::move(values)};
  const std::vector<double> half_squares = Probe::whole(space).half_squares(normals);
  const std::size_t run = std::min<std::size_t>(each, DM_LANES);
  std::vector<double> block(axes * DM_LANES);
  double volume = 0;
  for (std::size_t first = 0; first < count; first += run) {
    if (first % each == 0) volume = probes[first / each].log_volume();
    std::copy_n(normals.block(first % each), block.size(), block.begin());
    const double* box = &round.boxes[first / each * box_size(round, axes)];
    run_wide([&] { dm_draw_from_box(view_of(round.mixture, axes), box, block.data()); });
    for (std::size_t i = 0; i < run; ++i)
      looks.log_densities[first + i] = -volume - half_squares[first % each + i];
    double* kept = &looks.linked.weights[first];
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const dm_link link = space.link(axis);
      double* along =
          &looks.linked
               .coordinates[(first - first % DM_LANES) * axes + axis * DM_LANES + first % DM_LANES];
      for (std::size_t i = 0; i < run; ++i) {
        const double place = block[axis * DM_LANES + i];
        const bool is_inside = place >= link.low_wall && place <= link.high_wall;
        along[i] = is_inside ? place : link.stand_in;
        kept[i] = is_inside ? kept[i] : 0;
      }
    }
  }
  looks.normals = std::move(normals);
  const std::vector<double> stretches = space.link_stretches(looks.linked);
  for (std::size_t i = 0; i < count; ++i) looks.log_densities[i] += stretches[i];
  looks.points = space.placed(looks.linked);
  looks.heights = heights_of(looks.values, space.axis_stretches(looks.points), looks.outputs);
  // A log output's heights are as the model gave them, so that a fit sees a far peak's true shape.
  for (const std::size_t output : log_outputs_) {
    for (std::size_t i = output; i < looks.values.size(); i += looks.outputs) {
      if (looks.values[i] > 0) looks.heights[i] += dm_squeezed_away(dm_log(looks.values[i]));
    }
  }
  return looks;
}

std::vector<double> heights_of(std::span<const double> values, std::span<const double> offsets,
                               std::size_t outputs) {
  std::vector<double> heights(values.size());
  run_wide([&] {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double size = std::fabs(values[i]);
      heights[i] = dm_log(size > 0 ? size : 0);
    }
  });
  for (std::size_t sample = 0; sample < values.size() / outputs; ++sample) {
    for (std::size_t i = 0; i < outputs; ++i) heights[sample * outputs + i] += offsets[sample];
  }
  return heights;
}

double log_sum(std::span<const double> logarithms) {
  double top = log_of_zero;
  for (const double each : logarithms) top = std::max(top, each);
  if (top == log_of_zero) return top;
  double sum = 0;
  run_wide([&] {
    for (const double each : logarithms) sum += each - top > -40 ? dm_exp(each - top) : 0;
    sum = dm_log(sum);
  });
  return top + sum;
}

}  // namespace dicemill
