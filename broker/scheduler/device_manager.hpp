#pragma once

#include "broker/scheduler/job_manager.hpp"

namespace dicemill {

/// Handles what workers say about their devices and leases. A message about a job or a lease that
/// no longer exists is ignored, since it may have crossed with its end.
class DeviceManager {
 public:
  DeviceManager(FarmState& farm, ActionQueue& actions, LeaseAllocator& allocator, JobManager& jobs)
      : farm_(farm), actions_(actions), allocator_(allocator), jobs_(jobs) {}

  void add_device(const PeerId& worker, wire::AddDevice description);
  void set_availability(const PeerId& worker, wire::Availability availability);
  void job_loaded(const PeerId& worker, const wire::JobLoaded& report);
  void job_refused(const PeerId& worker, const wire::JobRefused& report);
  void lease_done(const PeerId& worker, wire::LeaseDone report);
  void lease_returned(const PeerId& worker, const wire::LeaseReturned& report);
  void lease_crashed(const PeerId& worker, const wire::LeaseCrashed& report);
  void lease_shortened(const PeerId& worker, const wire::LeaseShortened& report);
  /// Removes its devices, and gives their leases to others.
  void remove_worker(const PeerId& worker, const std::string& why);

  /// The distinct lists of tags that the farm's devices have.
  [[nodiscard]] wire::Pool describe_pool() const;

 private:
  // These find or end what a worker's report names, if it still exists.
  Assignment* find_assignment(const PeerId& worker, const auto& report);
  std::optional<LeaseState> end_lease(const PeerId& worker, const auto& report);

  /// Sends a result to the submitter. If the job is recoverable, the worker may forget the lease
  /// `to_release` once the submitter has taken this result.
  void deliver(JobState& job, const DeviceState& device, wire::Result result,
               std::optional<wire::LeaseId> to_release);
  /// Counts the range of an ended lease as done. Returns whether another device runs it too.
  bool complete(JobState& job, const LeaseState& lease, double seconds);
  /// Gives back the items that are not known to have crashed. Returns the one that did, if known.
  std::optional<std::uint64_t> isolate_crash(JobState& job, const LeaseState& lease,
                                             const wire::LeaseCrashed& report);
  /// For items that run once, a crash is their result: the submitter decides about another try.
  void deliver_crash(JobState& job, LeaseState lease, const wire::LeaseCrashed& report);
  /// Returns true, and tells the submitter, if the item has now failed for good.
  bool record_crash(JobState& job, const LeaseState& lease, std::uint64_t item,
                    const wire::LeaseCrashed& report);
  void set_aside_if_failing(JobState& job, Assignment& assignment, const std::string& cause);
  void set_aside(JobState& job, Assignment& assignment, const std::string& why);

  FarmState& farm_;
  ActionQueue& actions_;
  LeaseAllocator& allocator_;
  JobManager& jobs_;
  /// How many devices have each list of tags.
  std::map<std::vector<std::string>, std::size_t> device_kinds_;
};

}  // namespace dicemill
