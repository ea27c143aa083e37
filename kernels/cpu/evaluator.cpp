#include "kernels/cpu/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/portable/digits.h"

namespace dicemill {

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
    if (!std::isfinite(value)) evaluator.fail(lane, {.kind = DM_BAD_TALLY, .which = slot});
    evaluator.add(static_cast<std::uint32_t>(slot), BinnedSum(value));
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
  const dm_fault cause = guard.run([&] {
    for (std::uint64_t done = 0; done < piece.samples;) {
      const std::uint64_t address = piece.first_address + done;
      const std::uint64_t begin = address % DM_LANES;
      const std::uint64_t count = std::min(DM_LANES - begin, piece.samples - done);
      block_.address = address - begin;
      run_block(static_cast<int>(begin), static_cast<int>(begin + count), pace,
                values == nullptr ? nullptr : values + done * shape_.outputs);
      done += count;
    }
  });
  if (cause.kind == DM_NO_FAULT) return std::nullopt;
  const std::uint64_t address = block_.address + static_cast<std::uint64_t>(lane_);
  return Fault{piece.first_item + (address - piece.first_address), cause};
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
  object_.sum_outputs(&block_, begin, end, block_sums_.data());
  for (int output = 0; output < block_.outputs; ++output) {
    const dm_block_sum& sum = block_sums_[output];
    if (sum.magnitude >= DM_INFINITE_MAGNITUDE) fail_on_output(output, begin, end);
    if (values == nullptr) {
      add(static_cast<std::uint32_t>(output),
          {sum.magnitude, static_cast<std::int64_t>(sum.high),
           static_cast<std::int64_t>(sum.middle), static_cast<std::int64_t>(sum.low)});
      continue;
    }
    for (int lane = begin; lane < end; ++lane) {
      values[(lane - begin) * block_.outputs + output] =
          dm_weighted(values_[output].values[lane], weights_.values[lane]);
    }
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

void Evaluator::fail_on_output(int output, int begin, int end) {
  const double* values = values_[output].values;
  int lane = begin;
  while (lane + 1 < end && std::isfinite(dm_weighted(values[lane], weights_.values[lane]))) ++lane;
  fail(lane, {.kind = DM_BAD_OUTPUT, .which = output, .first = values[lane]});
}

}  // namespace dicemill
