#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/points.hpp"
#include "kernels/portable/opencl/launch.h"
#include "kernels/round.hpp"

namespace dicemill {

/// What one launch has room for, on one device with one model.
struct LaunchRoom {
  static constexpr std::size_t pieces = 1 << 15;
  static constexpr std::size_t scrambles = 1 << 16;

  LaunchRoom(const Shape& shape, bool is_gpu, std::size_t compute_units, std::size_t largest_group);

  std::size_t group_size;
  /// Enough to fill the device several times over. Each piece may add one more.
  std::size_t work_items;
  /// Of the model's cells.
  std::size_t copies;
  /// For the totals, or else for the values of `listed_samples`.
  std::size_t result_bytes;
  std::uint64_t listed_samples;
  std::uint64_t samples;
};

/// Consecutive items of a round, in any number of strands, as one launch.
struct LaunchPlan {
  Range range;
  std::vector<dm_piece> pieces;
  /// For each piece.
  std::vector<std::uint32_t> strands;
  std::vector<dm_scramble> scrambles;
  std::uint32_t work_items = 0;
};

/// Takes as much of the range's start as there is room for. `planner` has been given the round.
LaunchPlan plan_launch(Range range, const Round& round, const StrandIndex& strands,
                       Planner& planner, const LaunchRoom& room);

}  // namespace dicemill
