#pragma once

#include <optional>
#include <vector>

#include "broker/scheduler/state/farm_state.hpp"

// Fair queueing: each device serves the job that has had the least of its time.

namespace dicemill {

struct FairShare {
  struct Candidate {
    double seconds_used = 0;
    JobState* job = nullptr;
    Assignment* assignment = nullptr;
  };

  /// In seconds; no limit if the job has the device to itself.
  [[nodiscard]] std::optional<double> longest_lease(const JobState& job,
                                                    const Assignment& assignment) const;

  /// The jobs that may get a lease now, the most deserving first.
  std::vector<Candidate> order;
  /// How many jobs have used the device lately, and whether an urgent one takes the whole device.
  int active_jobs = 0;
  bool shares_with_urgent = false;
};

/// Unless `may_queue`, it lists only the jobs whose lease would start at once.
FairShare rank_jobs(FarmState& farm, const DeviceState& device, bool may_queue);

bool has_free_slot(const JobState& job, const Assignment& assignment);

}  // namespace dicemill
