#pragma once

#include <optional>
#include <vector>

#include "broker/scheduler/state/farm_state.hpp"

// Fair queueing: each device serves the person who has had the least of its time, and of their jobs
// the one that has had the least.

namespace dicemill {

struct FairShare {
  /// The seconds that a job's person has had, and that the job has. The lower is served first.
  struct Place {
    double of_person = 0;
    double of_job = 0;

    /// Moves the queue's clocks on to here.
    void serve(const Assignment& assignment) const;
    auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)
  };
  struct Candidate {
    Place place;
    JobState* job = nullptr;
    Assignment* assignment = nullptr;
    /// Otherwise its lease would wait in a queue.
    bool has_free_slot = false;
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

}  // namespace dicemill
