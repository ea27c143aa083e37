#pragma once

#include <optional>

#include "broker/scheduler/farm_state.hpp"

namespace dicemill {

struct StragglerSearch {
  /// For a device that has other work: a range must also be long overdue.
  bool only_stuck = false;
  wire::BatchId last_batch = UINT64_MAX;
};

/// A range that the device would finish long before those who hold it: of the oldest batch that has
/// any, the one that gains most. A large pool's ranges are looked over only now and then.
std::optional<std::pair<wire::BatchId, Range>> find_straggler(FarmState& farm, wire::JobId id,
                                                              const DeviceKey& key,
                                                              const StragglerSearch& search);

/// False if `find_straggler` would find none for any device.
bool has_stragglers(FarmState& farm, wire::JobId id);

}  // namespace dicemill
