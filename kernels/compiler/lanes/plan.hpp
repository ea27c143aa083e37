#pragma once

#include <vector>

#include "kernels/compiler/lanes/function.hpp"
#include "kernels/compiler/lanes/loops.hpp"

// docs/internals/lanes.md explains steps, rows and laps.

namespace dicemill::lanes {

/// Blocks without a loop among them, which one pass over the lanes computes, both sides of every
/// branch alike. A block that ends in a call is the last of its branch.
struct Step {
  /// Lanes enter at the first.
  std::vector<BlockId> blocks;
  LoopId loop = 0;
  /// Steps that no loop's start or end separates have the same number.
  std::size_t stretch = 0;
  /// Roughly the instructions in its pass, and in its calls.
  double pass_cost = 0, call_cost = 0;
};

/// Where a value waits for a later step.
struct Home {
  /// Among the wide rows if the value has over 32 bits, and else among the narrow ones.
  std::size_t row = none;
  /// Lanes that wait elsewhere may still need their places in the row.
  bool is_masked = false;
  /// For a value that lanes share.
  std::size_t slot = none;
};

inline bool is_wide(Type type) { return type.bits > 32; }

/// The steps of a function, in the order of a lap, and where its values are kept.
struct Plan {
  /// The function's accesses must know their reach. Throws an Obstacle.
  explicit Plan(Function simplified);

  /// The cells of the frame that a local access may reach: the first, and the one past the last.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> cells_of(const Value& access) const;
  /// Whether an access in this loop takes an instruction for each lane.
  [[nodiscard]] bool is_scattered(const Value& access, LoopId loop) const;
  /// What leaving a loop with some lanes still in it costs, in trips round that loop.
  [[nodiscard]] double trips_to_leave(LoopId loop) const;

  /// Each call ends a block, and only the first value of the next one uses its result.
  Function function;
  bool is_for_x86 = false;
  Loops loops;
  std::vector<Step> steps;
  /// For each block.
  std::vector<std::size_t> step_of;
  /// For each value.
  std::vector<Home> homes;
  /// The frame's cells are the first wide rows.
  std::size_t wide_rows = 0, narrow_rows = 0, slots = 0;
};

}  // namespace dicemill::lanes
