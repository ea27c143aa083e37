#pragma once

#include "broker/scheduler/state/farm_state.hpp"

// Speculative execution: a range that is late on one device is also given to another.

namespace dicemill {

struct StragglerSearch {
  /// Only ranges that are a second late. This is for a device that has other work.
  bool only_stuck = false;
  wire::BatchId last_batch = UINT64_MAX;
};

/// The first lease of a range that this device would finish long before its holders; null if there
/// is none. It prefers the oldest batch, and then the largest gain in time.
const LeaseState* find_straggler(const FarmState& farm, JobState& job, const Assignment& assignment,
                                 const StragglerSearch& search);

/// False if `find_straggler` would find none for any device.
bool has_stragglers(const FarmState& farm, JobState& job);

}  // namespace dicemill
