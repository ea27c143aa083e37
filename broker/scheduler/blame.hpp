#pragma once

#include "broker/scheduler/farm_state.hpp"

// When an executor dies, the item may be at fault, or the host. Only another host can tell which.

namespace dicemill {

/// Whether the device keeps failing at a job that another can go on with.
bool should_set_aside(const FarmState& farm, const JobState& job, const DeviceKey& key);

/// Whether the device may try an item that has killed an executor: others try it before a victim
/// does again.
bool may_try(const FarmState& farm, const JobState& job, const Suspect& suspect,
             const DeviceKey& key);

/// Whether the item is to blame, now that it has crashed on this device.
bool is_guilty(const FarmState& farm, const JobState& job, const Suspect& suspect,
               const DeviceKey& key);

}  // namespace dicemill
