#include "kernels/cpu/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <limits>
#include <utility>

#include "kernels/portable/digits.h"

namespace dicemill {
namespace {

/// An excused sample's, in the same bits on every device.
constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

bool is_infinite(const dm_block_sum& sum) { return sum.magnitude >= DM_INFINITE_MAGNITUDE; }

std::size_t blocks_in_strip(const Shape& shape) {
  constexpr std::size_t most_rows = 4096;  // 2 MB
  const std::size_t rows = DM_ROOM_FOR(shape.axes) + 1 + shape.outputs;
  return std::clamp<std::size_t>(most_rows / rows, 1, longest_strip / DM_LANES);
}

}  // namespace

bool is_failed_assert(const dm_fault& fault) {
  return fault.kind == DM_CRASH && (fault.which == SIGILL || fault.which == SIGTRAP);
}

Evaluator::Evaluator(const ModelObject& object, const Shape& shape, const double* data)
    : object_(object),
      shape_(shape),
      planner_(shape.axes),
      strip_blocks_(object.evaluate_strip == nullptr ? 1 : blocks_in_strip(shape)),
      points_(strip_blocks_ * DM_ROOM_FOR(shape.axes)),
      weights_(strip_blocks_),
      values_(strip_blocks_ * shape.outputs),
      block_sums_(shape.outputs),
      sums_(shape.slots) {
  touched_.reserve(shape.slots);  // guarded code must not allocate
  block_.outputs = static_cast<int>(shape.outputs);
  block_.data = data;
  turn_to_block(0);
  block_.executor = this;
  block_.fail = [](void* self, int lane, dm_fault fault) {
    static_cast<Evaluator*>(self)->fail(lane, fault);
  };
  block_.add_tally = [](void* self, int lane, int slot, double value) {
    static_cast<Evaluator*>(self)->tally(lane, slot, value);
  };
  strip_ = {.axes = static_cast<int>(shape.axes),
            .outputs = block_.outputs,
            .slots = static_cast<int>(shape.slots),
            .data = data,
            .points = block_.points,
            .weights = block_.weights,
            .values = block_.values,
            .executor = this,
            .add_sum =
                [](void* self, int slot, const dm_block_sum* sum) {
                  if (is_infinite(*sum)) abandon({.kind = DM_BAD_TALLY});
                  static_cast<Evaluator*>(self)->add(static_cast<std::uint32_t>(slot), *sum);
                },
            .finish_alone =
                [](void* self, int sample, dm_u64 tallies_done) {
                  static_cast<Evaluator*>(self)->finish_alone(sample, tallies_done);
                }};
}

void Evaluator::set_round(const Round& round) {
  points_address_.reset();
  planner_.set_round(round);
  wants_raw_values_ = round.wants_raw_values;
  strip_.parameters = block_.parameters = round.parameters.data();
}

std::optional<Fault> Evaluator::run(const Guard& guard, const StrandPiece& piece, Pace pace,
                                    double* values) {
  if (piece.strand != strand_) close_strand();
  const dm_plan& plan = planner_.plan_for(piece.first_address, piece.box);
  if (plan.box != block_.plan.box || plan.variant != block_.plan.variant) points_address_.reset();
  block_.plan = plan;
  strand_ = piece.strand;
  for (std::uint64_t first = 0;; ++first) {
    const dm_fault cause = guard.run([&] { run_blocks(piece, first, pace, values); });
    if (cause.kind == DM_NO_FAULT) return std::nullopt;
    first = block_.address + static_cast<std::uint64_t>(lane_) - piece.first_address;
    const bool is_harmless =
        cause.kind == DM_BAD_INDEX || cause.kind == DM_FAILED || is_failed_assert(cause);
    if (pace != Pace::by_sample || !is_harmless || !is_excused(lane_)) {
      return Fault{piece.first_item + first, cause};
    }
    if (values != nullptr) std::fill_n(values + first * shape_.outputs, shape_.outputs, no_value);
  }
}

void Evaluator::run_blocks(const StrandPiece& piece, std::uint64_t done, Pace pace,
                           double* values) {
  const std::uint64_t room = DM_LANES * (pace == Pace::across_lanes ? strip_blocks_ : 1);
  while (done < piece.samples) {
    const std::uint64_t address = piece.first_address + done;
    const auto begin = static_cast<int>(address % DM_LANES);
    const std::uint64_t count = std::min(room - begin, piece.samples - done);
    const int end = begin + static_cast<int>(count);
    double* own_values = values == nullptr ? nullptr : values + done * shape_.outputs;
    strip_.address = address - begin;
    turn_to_block(0);
    if (pace == Pace::across_lanes) {
      run_strip(begin, end, own_values);
    } else {
      run_block(begin, end, pace, own_values);
    }
    done += count;
  }
}

void Evaluator::turn_to_block(int number) {
  const auto index = static_cast<std::size_t>(number);
  block_.address = strip_.address + index * DM_LANES;
  block_.points = reinterpret_cast<double*>(points_.data() + index * DM_ROOM_FOR(shape_.axes));
  block_.tallies_done = 0;
  block_.weights = weights_[index].values;
  block_.values = reinterpret_cast<double*>(values_.data() + index * shape_.outputs);
}

void Evaluator::make_points() {
  object_.choose_points(&block_);
  object_.place_points(&block_);
  if (wants_raw_values_) std::fill_n(block_.weights, DM_LANES, 1);
}

void Evaluator::finish_alone(int sample, std::uint64_t tallies_done) {
  note_progress();
  turn_to_block(sample / DM_LANES);
  block_.tallies_done = tallies_done;
  object_.evaluate(&block_, sample % DM_LANES, sample % DM_LANES + 1);
}

void Evaluator::run_strip(int begin, int end, double* values) {
  note_progress();
  points_address_.reset();
  for (int first = 0; first < end; first += DM_LANES) {
    turn_to_block(first / DM_LANES);
    make_points();
  }
  strip_.seed = block_.plan.seed;
  strip_.begin = begin;
  strip_.end = end;
  // Which sample it was, and why, shows when they are run again one at a time.
  if (object_.evaluate_strip(&strip_) == 0) abandon({.kind = DM_BAD_INDEX});
  for (int first = 0; first < end; first += DM_LANES) {
    turn_to_block(first / DM_LANES);
    const int from = std::max(first, begin);
    const std::size_t place = static_cast<std::size_t>(from - begin) * shape_.outputs;
    collect(from - first, std::min(end - first, DM_LANES),
            values == nullptr ? nullptr : values + place);
  }
}

void Evaluator::run_block(int begin, int end, Pace pace, double* values) {
  lane_ = begin;
  // Slow samples come one at a time, and must not each pay for a whole block's points.
  if (std::exchange(points_address_, std::nullopt) != block_.address) {
    make_points();
  }
  points_address_ = block_.address;
  const int step = pace == Pace::by_sample ? 1 : end - begin;
  for (int lane = begin; lane < end; lane += step) {
    lane_ = lane;
    note_progress();
    object_.evaluate(&block_, lane, lane + step);
    collect(lane, lane + step,
            values == nullptr ? nullptr
                              : values + static_cast<std::size_t>(lane - begin) * shape_.outputs);
  }
}

void Evaluator::collect(int begin, int end, double* values) {
  if (values != nullptr) {
    for (int output = 0; output < block_.outputs; ++output) {
      for (int lane = begin; lane < end; ++lane) {
        const double value = weighted(output, lane);
        if (!std::isfinite(value)) excuse(output, lane);
        values[(lane - begin) * block_.outputs + output] = std::isfinite(value) ? value : no_value;
      }
    }
    return;
  }
  object_.sum_outputs(&block_, begin, end, block_sums_.data());
  if (std::any_of(block_sums_.begin(), block_sums_.end(), is_infinite)) {
    for (int output = 0; output < block_.outputs; ++output) {
      for (int lane = begin; lane < end; ++lane) {
        if (!std::isfinite(weighted(output, lane))) excuse(output, lane);
      }
    }
    object_.sum_outputs(&block_, begin, end, block_sums_.data());
  }
  for (std::uint32_t output = 0; output < shape_.outputs; ++output)
    add(output, block_sums_[output]);
}

void Evaluator::add(std::uint32_t slot, const dm_block_sum& sum) {
  if (sum.magnitude == 0) return;
  if (sums_[slot].is_empty()) touched_.push_back(slot);
  sums_[slot].merge({sum.magnitude, static_cast<std::int64_t>(sum.high),
                     static_cast<std::int64_t>(sum.middle), static_cast<std::int64_t>(sum.low)});
}

void Evaluator::tally(int lane, int slot, double value) {
  if (!std::isfinite(value)) {
    if (!is_excused(lane)) fail(lane, {.kind = DM_BAD_TALLY, .which = slot});
  } else if (value != 0) {
    if (sums_[slot].is_empty()) touched_.push_back(slot);
    sums_[slot].add(value);
  }
}

void Evaluator::close_strand() {
  std::sort(touched_.begin(), touched_.end());
  for (const std::uint32_t slot : touched_) {
    closed_.push_back({strand_, slot, std::exchange(sums_[slot], {})});
  }
  touched_.clear();
}

std::vector<SlotSum> Evaluator::take_sums() {
  close_strand();
  return std::exchange(closed_, {});
}

void Evaluator::fail(int lane, dm_fault fault) {
  lane_ = lane;
  abandon(fault);
}

bool Evaluator::is_excused(int lane) const {
  return dm_is_excused(&block_.plan, block_.points, lane) != 0;
}

double Evaluator::weighted(int output, int lane) const {
  return dm_weighted(block_.values[output * DM_LANES + lane], block_.weights[lane]);
}

void Evaluator::excuse(int output, int lane) {
  double& value = block_.values[output * DM_LANES + lane];
  if (!is_excused(lane)) fail(lane, {.kind = DM_BAD_OUTPUT, .which = output, .first = value});
  value = 0;
}

}  // namespace dicemill
