#pragma once

#include <optional>

#include "broker/farm_state.hpp"

namespace dicemill {

/// The range of this batch that the device would finish longest before those who hold it. With
/// `only_stuck`, for a device that has other work, a range must also be long overdue.
std::optional<Range> find_straggler(const FarmState& farm, const JobState& job,
                                    const BatchState& batch, const DeviceKey& key, bool only_stuck);

}  // namespace dicemill
