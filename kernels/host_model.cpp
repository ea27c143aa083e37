#include "kernels/host_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/portable/columns.h"
#include "kernels/portable/digits.h"
#include "kernels/wide.hpp"

namespace dicemill {
namespace {

/// Takes the first of these numbers off them.
template <typename Number = std::size_t>
Number take_number(std::span<const double>& numbers) {
  if (numbers.empty()) throw Error("a model's description is cut short");
  return static_cast<Number>(std::exchange(numbers, numbers.subspan(1)).front());
}

}  // namespace

HostModel::HostModel(const Model& model)
    : shape_(Layout(model).shape),
      own_outputs_(model.outputs.size()),
      axes_(axes_of(model)),
      columns_(Layout(model).columns),
      inputs_(model) {}

HostModel::HostModel(std::span<const double> numbers)
    : shape_{take_number(numbers), take_number(numbers), take_number(numbers), take_number(numbers),
             take_number<double>(numbers)},
      own_outputs_(take_number(numbers)),
      axes_(shape_.axes),
      columns_(take_number(numbers)),
      inputs_(std::span<const double>()) {
  const auto real = [&] { return take_number<double>(numbers); };
  const auto whole = [&] { return take_number(numbers); };
  for (Axis& axis : axes_) axis = {take_number<int>(numbers), {real(), real(), real(), real()}};
  for (Column& column : columns_)
    column = {take_number<int>(numbers), whole(), whole(), whole(), real(), whole()};
  inputs_ = InputMap(numbers);
}

std::vector<double> HostModel::packed() const {
  std::vector<double> numbers;
  const auto add = [&](auto... more) { (numbers.push_back(static_cast<double>(more)), ...); };
  add(shape_.axes, shape_.parameters, shape_.outputs, shape_.slots,
      std::min(shape_.timeout_seconds, std::numeric_limits<double>::max()), own_outputs_,
      columns_.size());
  for (const auto& [kind, at] : axes_) add(kind, at.origin, at.scale, at.least, at.most);
  for (const auto& [kind, source, target, constants, p, grid] : columns_)
    add(kind, source, target, constants, p, grid);
  numbers.insert(numbers.end(), inputs_.plan().begin(), inputs_.plan().end());
  return numbers;
}

void HostModel::set_round(Round round) {
  round_ = std::move(round);
  strands_ = StrandIndex(round_.strands);
  planner_.set_round(round_);
}

ModelPoints HostModel::points_in(Range range) {
  ModelPoints points;
  points.coordinates.reserve(range.size() * shape_.axes);
  while (range.size() > 0) {
    const StrandPiece piece = points.pieces.emplace_back(strands_.first_piece(range));
    for (std::uint64_t done = 0; done < piece.samples;)
      done += add_block(points, piece.first_address + done, piece.samples - done, piece.box);
    range.begin += piece.samples;
  }
  return points;
}

std::uint64_t HostModel::add_block(ModelPoints& points, std::uint64_t address, std::uint64_t wanted,
                                   std::uint64_t box) {
  const std::uint64_t first = address % DM_LANES;
  const std::uint64_t end = std::min<std::uint64_t>(DM_LANES, first + wanted);
  std::array<double, DM_LANES> weights{};
  planner_.make_block(address - first, box, block_.data(), weights.data());
  run_wide([&] {
    for (std::size_t axis = placed_axes(round_, axes_.size()); axis < axes_.size(); ++axis) {
      for (std::uint64_t lane = first; lane < end; ++lane) {
        double& place = block_[axis * DM_LANES + lane];
        const dm_placed placed = dm_place(axes_[axis].kind, axes_[axis].placement, place);
        place = placed.value;
        weights[lane] *= placed.stretch;
      }
    }
  });
  inputs_.apply_to_block(block_.data());
  const dm_plan& plan = planner_.plan_for(address, box);
  for (std::uint64_t lane = first; lane < end; ++lane) {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
      points.coordinates.push_back(block_[axis * DM_LANES + lane]);
    points.weights.push_back(weights[lane]);
    points.are_excused.push_back(dm_is_excused(&plan, block_.data(), static_cast<int>(lane)) != 0);
    points.seeds.push_back(dm_philox(round_.seed, address - first + lane, 0).low >> 1U);
  }
  return end - first;
}

Reply HostModel::reply_to(const ModelPoints& points, std::span<const double> outputs,
                          std::span<const Tally> tallies) const {
  Reply reply;
  std::vector<double> row(shape_.outputs);
  std::vector<BinnedSum> sums(shape_.slots);
  std::size_t sample = 0;
  for (const StrandPiece& piece : points.pieces) {
    for (std::uint64_t i = 0; i < piece.samples; ++i, ++sample) {
      const double weight = round_.wants_raw_values ? 1 : points.weights[sample];
      std::ranges::copy(outputs.subspan(sample * own_outputs_, own_outputs_), row.begin());
      for (const Column& column : columns_) {
        const double* at = &round_.parameters[column.constants];
        row[column.target] = dm_column(column.kind, row[column.source], at[0], at[1]);
        const int bin =
            column.kind == DM_BEYOND ? dm_grid_bin(row[column.source], at[0], at[1]) : 0;
        if (bin > 0 && std::isfinite(weight)) sums[column.grid + bin].add(weight);
      }
      for (std::size_t output = 0; output < row.size(); ++output) {
        const double value = dm_weighted(row[output], weight);
        if (!std::isfinite(value) && !points.are_excused[sample]) {
          return {.fault = Fault{piece.first_item + i,
                                 {DM_BAD_OUTPUT, static_cast<int>(output), row[output]}}};
        }
        if (round_.wants_values) {
          reply.values.push_back(std::isfinite(value) ? value : NAN);
        } else if (std::isfinite(value)) {
          sums[output].add(value);
        }
      }
      for (; !tallies.empty() && tallies[0].sample == sample; tallies = tallies.subspan(1)) {
        const double value = dm_weighted(tallies[0].weight, weight);
        if (std::isfinite(value)) {
          sums[tallies[0].slot].add(value);
        } else if (!points.are_excused[sample]) {
          return {.fault = Fault{piece.first_item + i,
                                 {DM_BAD_TALLY, static_cast<int>(tallies[0].slot)}}};
        }
      }
    }
    if (round_.wants_values) continue;
    std::vector<SlotSum> more;
    for (std::uint32_t slot = 0; slot < sums.size(); ++slot) {
      if (!sums[slot].is_empty())
        more.push_back({piece.strand, slot, std::exchange(sums[slot], {})});
    }
    merge_sums(reply.sums, more);
  }
  return reply;
}

std::vector<double> weights_of(const Model& model, Round round) {
  std::vector<double> weights(round.samples(), 1);
  if (!is_weighted(round) && model.bounds.empty()) return weights;
  HostModel host(model);
  host.set_round(std::move(round));
  return host.points_in({0, weights.size()}).weights;
}

}  // namespace dicemill
