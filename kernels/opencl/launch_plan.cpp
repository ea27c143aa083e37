#include "kernels/opencl/launch_plan.hpp"

#include <algorithm>

namespace dicemill {
namespace {

/// 8 MiB, unless one copy of the model's cells is more.
constexpr std::size_t cells_in_a_launch = 1 << 18;
/// These keep a work item's own sums far below what a cell holds, and a sample's index in 32 bits.
constexpr std::uint64_t most_samples_per_work_item = 1 << 20;
constexpr std::uint64_t most_samples_in_a_launch = 1 << 30;

dm_u32 parts_of(std::uint64_t count, std::uint64_t part) {
  return static_cast<dm_u32>((count + part - 1) / part);
}

/// Gives all work items about as many samples, whichever piece they are in.
void share_work_items(LaunchPlan& plan, const LaunchRoom& room) {
  const dm_u32 samples_each = parts_of(plan.range.size(), room.work_items);
  for (dm_piece& piece : plan.pieces) {
    piece.first_work_item = plan.work_items;
    piece.work_items = parts_of(piece.samples, samples_each);
    plan.work_items += piece.work_items;
  }
}

/// Gives each work group a copy of its own, as far as they go.
void share_copies(LaunchPlan& plan, const LaunchRoom& room) {
  const std::uint64_t spare = room.copies - plan.pieces.size();
  dm_u32 taken = 0;
  for (dm_piece& piece : plan.pieces) {
    const auto share = static_cast<dm_u32>(1 + spare * piece.work_items / plan.work_items);
    piece.first_copy = taken;
    piece.copies =
        std::min({share, parts_of(piece.work_items, room.group_size), dm_u32{DM_MOST_COPIES}});
    taken += piece.copies;
  }
}

}  // namespace

// A GPU's compute unit holds up to some 2,000 work items, to hide its latencies. A CPU only loses
// by them.
LaunchRoom::LaunchRoom(const Shape& shape, bool is_gpu, std::size_t compute_units,
                       std::size_t largest_group)
    : group_size(is_gpu ? std::min<std::size_t>(128, largest_group) : 1),
      work_items(compute_units * (is_gpu ? 4096 : 32)),
      copies(std::max<std::size_t>(cells_in_a_launch / shape.slots, 1)),
      result_bytes(copies * shape.slots * sizeof(dm_total)),
      listed_samples(result_bytes / (shape.outputs * sizeof(double))),
      samples(std::min(work_items * most_samples_per_work_item, most_samples_in_a_launch)) {}

LaunchPlan plan_launch(Range range, const Round& round, const StrandIndex& strands,
                       Planner& planner, const LaunchRoom& room) {
  range.end = range.begin + std::min({range.size(), room.samples,
                                      round.wants_values ? room.listed_samples : room.samples});
  const std::size_t most_pieces =
      round.wants_values ? LaunchRoom::pieces : std::min(LaunchRoom::pieces, room.copies);
  LaunchPlan plan{.range = {range.begin, range.begin}};
  dm_u32 first_scramble = 0;
  while (plan.range.end < range.end && plan.pieces.size() < most_pieces) {
    const StrandPiece piece = strands.first_piece({plan.range.end, range.end});
    const bool has_last_scramble =
        !plan.pieces.empty() &&
        plan.pieces.back().first_address >> 32U == piece.first_address >> 32U;
    if (round.sequence == Sequence::sobol && !has_last_scramble) {
      planner.plan_for(piece.first_address, piece.box);
      const std::vector<dm_scramble>& scrambles = planner.scrambles();
      if (plan.scrambles.size() + scrambles.size() > LaunchRoom::scrambles) break;
      first_scramble = static_cast<dm_u32>(plan.scrambles.size());
      plan.scrambles.insert(plan.scrambles.end(), scrambles.begin(), scrambles.end());
    }
    plan.pieces.push_back({.first_address = piece.first_address,
                           .first_sample = static_cast<dm_u32>(plan.range.size()),
                           .samples = static_cast<dm_u32>(piece.samples),
                           .box = static_cast<dm_u32>(piece.box),
                           .first_scramble = first_scramble});
    plan.strands.push_back(piece.strand);
    plan.range.end += piece.samples;
  }
  share_work_items(plan, room);
  if (!round.wants_values) share_copies(plan, room);
  return plan;
}

}  // namespace dicemill
