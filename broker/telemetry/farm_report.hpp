#pragma once

#include <optional>
#include <string>

#include "broker/scheduler/state/farm_state.hpp"

namespace dicemill {

/// The farm as `status` and `watch` show it.
wire::Snapshot describe_farm(const FarmState& farm, TimePoint now);

/// "1200 items from ada and 3 more workers", given the items taken from each worker.
/// The map must not be empty.
std::string describe_reassignment(const std::map<std::string, std::uint64_t>& taken);

/// Says why the job cannot run, if devices fit it but all are set aside or not lent.
std::optional<std::string> why_withheld(const FarmState& farm, const JobState& job);

/// Names the workers that would fit the job but for their version, and what to upgrade.
std::optional<std::string> why_left_out(const FarmState& farm, const JobState& job);

}  // namespace dicemill
