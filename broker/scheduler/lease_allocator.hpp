#pragma once

#include <optional>

#include "broker/scheduler/actions.hpp"
#include "broker/scheduler/stragglers.hpp"

namespace dicemill {

/// Decides which device loads which job and runs which range, and takes leases back.
class LeaseAllocator {
 public:
  LeaseAllocator(FarmState& farm, ActionQueue& actions, wire::LeaseId last_lease)
      : farm_(farm), actions_(actions), last_lease_(last_lease) {}

  /// Has the device load the job, if the job fits it and is not loaded yet.
  void assign(JobState& job, DeviceState& device);
  void assign_all(JobState& job);
  /// Gives a device, or every device, the leases that it has room for.
  void fill(DeviceState& device);
  void fill_all();
  /// Like `fill_all`, for when there is more work but no device has more room than before. It
  /// returns at once unless some device may have a vacancy that is at least this good.
  void offer_work(Vacancy least = Vacancy::free_slot);
  /// The caller gives the lease's job, batch and range, and whether it is an audit or redundant.
  void grant(Assignment& assignment, LeaseState lease);
  /// Takes over a lease of an earlier session, unless some of its items are done or leased again.
  bool adopt(JobState& job, const PeerId& worker, const wire::Claim& claim);

  /// Removes a lease, and leaves its items to the caller. Nothing if the device does not hold it.
  std::optional<LeaseState> end(const DeviceState& device, wire::LeaseId id);
  /// Whether the range of a lease that has ended must go back to the backlog.
  [[nodiscard]] bool needs_requeue(const LeaseState& ended) const;
  /// Ends a lease, and has its range leased again if need be.
  void take_back(const DeviceState& device, wire::LeaseId id);
  /// The same for all of a device's leases, or for those of one job.
  void take_back_all(const DeviceState& device, std::optional<wire::JobId> job = std::nullopt);
  /// Tells the devices that run these items that they may stop. False if there are none.
  bool revoke(const JobState& job, wire::BatchId batch, Range range);
  /// Removes a batch that is done or cancelled, and revokes what is left of its leases.
  void close_batch(JobState& job, wire::BatchId batch);

 private:
  /// False if no variant fits.
  bool load(JobState& job, DeviceState& device);
  void record(Assignment& assignment, LeaseState lease);
  bool has_work_to_offer();
  // Each of these grants at most one lease, and returns whether it did.
  bool lease_next(DeviceState& device, bool may_queue);
  bool lease_from(JobState& job, Assignment& assignment, bool has_free_slot,
                  std::optional<double> most_seconds);
  bool duplicate(JobState& job, Assignment& assignment, const StragglerSearch& search);

  FarmState& farm_;
  ActionQueue& actions_;
  wire::LeaseId last_lease_;
};

}  // namespace dicemill
