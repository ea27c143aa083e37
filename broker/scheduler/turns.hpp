#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "broker/scheduler/farm_state.hpp"

// Which job a device serves next. Each device gives its jobs equal time.

namespace dicemill {

struct Turns {
  /// In seconds; nothing if the job has the device to itself.
  [[nodiscard]] std::optional<double> longest_lease(const JobState& job, bool per_core) const;

  /// The jobs that may get a lease now, each with the time that it has had. The least comes first.
  std::vector<std::pair<double, wire::JobId>> order;
  /// Of the jobs that have used the device lately.
  int active_jobs = 0;
  bool shares_with_urgent = false;
};

/// Unless `may_queue`, only for a lease that would start at once.
Turns take_turns(FarmState& farm, const DeviceKey& key, bool may_queue);

bool has_free_slot(const DeviceState& device, const JobState& job, const Assignment& assignment);

}  // namespace dicemill
