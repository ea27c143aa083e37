#pragma once

#include <optional>
#include <string>

#include "broker/scheduler/farm_state.hpp"

namespace dicemill {

/// The farm as `status` and `watch` show it.
wire::Snapshot describe_farm(const FarmState& farm, TimePoint now);

/// "1200 items from ada and 3 more workers", for the items taken from each; not for none.
std::string describe_reassignment(const std::map<std::string, std::uint64_t>& taken);

/// If devices fit the job but each is withheld, by its worker or by the broker: why.
std::optional<std::string> why_withheld(const FarmState& farm, const JobState& job);

}  // namespace dicemill
