#pragma once

#include <optional>

#include "broker/scheduler/actions.hpp"
#include "broker/scheduler/farm_state.hpp"
#include "broker/scheduler/stragglers.hpp"

namespace dicemill {

/// Hands out jobs and leases, and takes leases back.
class Lessor {
 public:
  Lessor(FarmState& farm, action::List& actions, wire::LeaseId last_lease)
      : farm_(farm), actions_(actions), last_lease_(last_lease) {}

  /// Has the device load the job, if it fits and has not yet.
  void assign(wire::JobId id, const DeviceKey& key);
  /// Gives a device, or every device, the leases that it has room for.
  void fill(const DeviceKey& key);
  void fill_all();
  /// As `fill_all`, after a change that gave no device more room. Costs nothing unless some
  /// device has this much.
  void offer_work(Room least = Room::free_slot);
  void grant(const DeviceKey& key, LeaseState lease);
  /// Takes over a lease of an earlier session, unless some of its items are done or out again.
  bool adopt(wire::JobId id, const PeerId& worker, const wire::Claim& claim);

  /// Removes a lease from its device and its batch. Nothing if the device does not hold it.
  std::optional<LeaseState> end(const DeviceKey& key, wire::LeaseId id);
  /// Whether the range of a lease that has ended still has to be done, and no other lease has it.
  [[nodiscard]] bool is_stranded(const LeaseState& ended) const;
  /// Ends a lease, and has its range leased again if need be.
  void take_back(const DeviceKey& key, wire::LeaseId id);
  /// The same for all of a device's leases, or for those of one job.
  void take_back_all(const DeviceKey& key, std::optional<wire::JobId> job = std::nullopt);
  /// Tells the other holders of a range that it has counted. False if there are none.
  bool revoke_twins(const LeaseState& done);

 private:
  /// False if no variant fits.
  bool load(wire::JobId id, const DeviceKey& key);
  void record(const DeviceKey& key, wire::LeaseId id, LeaseState lease);
  bool has_work_to_offer();
  bool lease_next(const DeviceKey& key, bool may_queue);
  bool lease_from(wire::JobId id, const DeviceKey& key, std::optional<double> most_seconds);
  bool duplicate(wire::JobId id, const DeviceKey& key, const StragglerSearch& search);
  void note_reassignment(const DeviceKey& from, wire::JobId job, Range range);
  BatchState& batch_of(const LeaseState& lease);

  FarmState& farm_;
  action::List& actions_;
  wire::LeaseId last_lease_;
};

}  // namespace dicemill
