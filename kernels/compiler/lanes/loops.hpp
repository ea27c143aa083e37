#pragma once

#include <vector>

#include "kernels/compiler/lanes/function.hpp"

namespace dicemill::lanes {

using LoopId = std::size_t;

/// What we guess for a loop whose length is unknown.
inline constexpr double usual_trips = 8;
/// In plain operations: a call, and an access whose place differs between lanes.
inline constexpr double cost_of_call = 35, cost_of_scattering = 16;

struct Loop {
  BlockId head = 0;
  LoopId parent = none;
  /// Lanes that enter it together are all on the same trip, and none goes on before all have left.
  /// Its counters are then single numbers, and an array that they index is read a row at a time.
  bool is_lockstep = false;
};

/// A function's loops, and which of its values are the same in all lanes.
struct Loops {
  explicit Loops(const Function& function);

  [[nodiscard]] bool contains(LoopId outer, LoopId inner) const;
  /// Whether all lanes that run code of this loop together have the same value.
  [[nodiscard]] bool is_shared(ValueId value, LoopId loop) const {
    return scopes[value] != none && contains(scopes[value], loop);
  }

  /// The first is the function itself, and each comes after its parent.
  std::vector<Loop> all;
  /// The blocks that do not fail. A loop's stand together, after its head, and only an edge to a
  /// head leads backwards. That holds with any use of `goto`.
  std::vector<BlockId> order;
  /// For each block: its innermost loop, and the blocks that lead to it.
  std::vector<LoopId> loop_of;
  std::vector<std::vector<BlockId>> sources;
  /// For each value: the loop within which lanes share it, or `none`.
  std::vector<LoopId> scopes;
};

}  // namespace dicemill::lanes
