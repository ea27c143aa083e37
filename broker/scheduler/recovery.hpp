#pragma once

#include <set>

#include "broker/scheduler/lease_allocator.hpp"

namespace dicemill {

/// Keeps the items of recoverable jobs from running twice when sessions end or the broker restarts.
/// It reserves an absent worker's items for it, asks workers which leases they still have (their
/// claims), and lets a worker forget a lease only once the submitter has taken its result.
class Recovery {
 public:
  Recovery(FarmState& farm, ActionQueue& actions, LeaseAllocator& allocator)
      : farm_(farm), actions_(actions), allocator_(allocator) {}

  /// `was_open` if this broker has had a job with the same key.
  void job_opened(JobState& job, const wire::OpenJob& opening, bool was_open);
  void batch_submitted(JobState& job, wire::BatchId batch);
  void results_taken(JobState& job, std::uint64_t weight);
  /// Call it before the job is erased. It adds to the workers that must get a CloseJob.
  void job_closing(const JobState& job, std::set<PeerId>& workers);

  /// Whether the peer is a worker that may hold items of recoverable jobs.
  [[nodiscard]] bool is_holder(const PeerId& peer) const;
  void worker_joined(const PeerId& worker);
  void adopt_claims(const PeerId& worker, const wire::Claims& answer);
  /// Tells a worker which of the jobs that it has kept are over.
  void tell_of_ended_jobs(const PeerId& worker, const wire::KeptJobs& kept);
  /// Call it before the worker's devices are removed. Its items are reserved for `grace`.
  void worker_leaving(const PeerId& worker, const std::string& why, Duration grace);

  /// Gives up on workers that have been away too long. Returns the jobs whose submitters have.
  std::vector<wire::JobId> tick(Duration elapsed);

 private:
  void ask_for_claims(JobState& job, const PeerId& worker);
  void ask_all_for_claims(JobState& job);
  void give_up_on(Instance instance);

  FarmState& farm_;
  ActionQueue& actions_;
  LeaseAllocator& allocator_;
  std::uint64_t last_serial_ = 0;
  /// The keys of the latest jobs that have ended, the oldest first.
  std::deque<std::uint64_t> ended_;
};

}  // namespace dicemill
