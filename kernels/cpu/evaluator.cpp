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

}  // namespace

bool is_failed_assert(const dm_fault& fault) {
  return fault.kind == DM_CRASH && (fault.which == SIGILL || fault.which == SIGTRAP);
}

Evaluator::Evaluator(const ModelObject& object, const Shape& shape, const double* data)
    : object_(object),
      shape_(shape),
      planner_(shape.axes),
      points_(DM_ROOM_FOR(shape.axes)),
      values_(shape.outputs),
      block_sums_(shape.outputs),
      sums_(shape.slots) {
  touched_.reserve(shape.slots);  // guarded code must not allocate
  block_.outputs = static_cast<int>(shape.outputs);
  block_.data = data;
  block_.points = reinterpret_cast<double*>(points_.data());
  block_.weights = weights_.values;
  block_.values = reinterpret_cast<double*>(values_.data());
  block_.executor = this;
  block_.fail = [](void* self, int lane, dm_fault fault) {
    static_cast<Evaluator*>(self)->fail(lane, fault);
  };
  block_.add_tally = [](void* self, int lane, int slot, double value) {
    auto& evaluator = *static_cast<Evaluator*>(self);
    if (std::isfinite(value)) {
      evaluator.add(static_cast<std::uint32_t>(slot), BinnedSum(value));
    } else if (!evaluator.is_excused(lane)) {
      evaluator.fail(lane, {.kind = DM_BAD_TALLY, .which = slot});
    }
  };
}

void Evaluator::set_round(const Round& round) {
  points_address_.reset();
  planner_.set_round(round);
  block_.parameters = round.parameters.data();
}

std::optional<Fault> Evaluator::run(const Guard& guard, const StrandPiece& piece, Pace pace,
                                    double* values) {
  if (piece.strand != strand_) close_strand();
  const dm_plan& plan = planner_.plan_for(piece.first_address, piece.box);
  if (plan.box != block_.plan.box) points_address_.reset();
  block_.plan = plan;
  strand_ = piece.strand;
  for (std::uint64_t first = 0;; ++first) {
    const dm_fault cause = guard.run([&] { run_blocks(piece, first, pace, values); });
    if (cause.kind == DM_NO_FAULT) return std::nullopt;
    first = block_.address + static_cast<std::uint64_t>(lane_) - piece.first_address;
    const bool is_harmless = cause.kind == DM_BAD_INDEX || is_failed_assert(cause);
    if (pace == Pace::by_block || !is_harmless || !is_excused(lane_)) {
      return Fault{piece.first_item + first, cause};
    }
    if (values != nullptr) std::fill_n(values + first * shape_.outputs, shape_.outputs, no_value);
  }
}

void Evaluator::run_blocks(const StrandPiece& piece, std::uint64_t done, Pace pace,
                           double* values) {
  while (done < piece.samples) {
    const std::uint64_t address = piece.first_address + done;
    const std::uint64_t begin = address % DM_LANES;
    const std::uint64_t count = std::min(DM_LANES - begin, piece.samples - done);
    block_.address = address - begin;
    run_block(static_cast<int>(begin), static_cast<int>(begin + count), pace,
              values == nullptr ? nullptr : values + done * shape_.outputs);
    done += count;
  }
}

void Evaluator::run_block(int begin, int end, Pace pace, double* values) {
  lane_ = begin;
  // Slow samples come one at a time, and must not each pay for a whole block's points.
  if (std::exchange(points_address_, std::nullopt) != block_.address) {
    object_.choose_points(&block_);
    object_.place_points(&block_);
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
        const double value = dm_weighted(values_[output].values[lane], weights_.values[lane]);
        if (!std::isfinite(value)) excuse(output, lane);
        values[(lane - begin) * block_.outputs + output] = std::isfinite(value) ? value : no_value;
      }
    }
    return;
  }
  object_.sum_outputs(&block_, begin, end, block_sums_.data());
  const auto is_infinite = [](const auto& sum) { return sum.magnitude >= DM_INFINITE_MAGNITUDE; };
  if (std::any_of(block_sums_.begin(), block_sums_.end(), is_infinite)) {
    for (int output = 0; output < block_.outputs; ++output) {
      for (int lane = begin; lane < end; ++lane) {
        const double value = dm_weighted(values_[output].values[lane], weights_.values[lane]);
        if (!std::isfinite(value)) excuse(output, lane);
      }
    }
    object_.sum_outputs(&block_, begin, end, block_sums_.data());
  }
  for (std::uint32_t output = 0; output < shape_.outputs; ++output) {
    const dm_block_sum& sum = block_sums_[output];
    add(output, {sum.magnitude, static_cast<std::int64_t>(sum.high),
                 static_cast<std::int64_t>(sum.middle), static_cast<std::int64_t>(sum.low)});
  }
}

void Evaluator::add(std::uint32_t slot, const BinnedSum& sum) {
  if (sum.is_empty()) return;
  if (sums_[slot].is_empty()) touched_.push_back(slot);
  sums_[slot].merge(sum);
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

void Evaluator::excuse(int output, int lane) {
  double& value = values_[output].values[lane];
  if (!is_excused(lane)) fail(lane, {.kind = DM_BAD_OUTPUT, .which = output, .first = value});
  value = 0;
}

}  // namespace dicemill
