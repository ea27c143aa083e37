#pragma once

#include <optional>

#include "broker/scheduler/state/farm_state.hpp"

// An audit runs a range on two devices, and the submitter compares the results. A result is a sum
// that cannot be split afterwards, so the ranges to audit are chosen, and kept small, in advance.

namespace dicemill {

/// Adds a share of the time that a device has worked to the budget for auditing it.
void earn_audits(Assignment& assignment, double seconds);

/// If the device's next lease is to be audited: charges the budget, and returns the lease's size.
std::optional<std::uint64_t> begin_audit(const JobState& job, Assignment& assignment);

/// Another device that can soon repeat what this one did in so many seconds; null if none can.
const DeviceState* find_auditor(const FarmState& farm, const JobState& job,
                                const DeviceKey& audited, Range range, double seconds);

}  // namespace dicemill
