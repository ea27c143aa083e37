#pragma once

#include "broker/scheduler/state/farm_state.hpp"

// When an executor dies, the item may be at fault, or the host. Only another host can tell which.

namespace dicemill {

/// Whether the device keeps failing at a job that another device can go on with.
bool should_set_aside(const FarmState& farm, const JobState& job, const Assignment& failing);

/// Whether the device may run an item that has crashed. Devices on which it has not crashed go
/// first.
bool may_retry(const FarmState& farm, const JobState& job, const CrashRecord& item,
               const Assignment& assignment);

/// Whether the item is at fault, now that it has crashed on this device too.
bool is_item_at_fault(const FarmState& farm, const JobState& job, const CrashRecord& item,
                      const Assignment& crashed);

}  // namespace dicemill
