#pragma once

#include <optional>

#include "broker/scheduler/farm_state.hpp"

// A summed range cannot be cut afterwards, so the ranges to audit are cut small beforehand. The
// broker has them run twice; their submitter compares.

namespace dicemill {

/// Notes that a device has worked for so long, which pays for audits.
void earn_audits(Assignment& assignment, double seconds);

/// If the device's next lease is to be audited: pays for it, and returns its size.
std::optional<std::uint64_t> begin_audit(JobState& job, const DeviceKey& key);

/// Another device that can soon repeat what this one did in so many seconds.
std::optional<DeviceKey> find_auditor(const FarmState& farm, const JobState& job,
                                      const DeviceKey& audited, Range range, double seconds);

}  // namespace dicemill
