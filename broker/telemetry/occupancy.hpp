#pragma once

#include <vector>

#include "broker/scheduler/state/farm_state.hpp"
#include "dicemill/time_kinds.hpp"

namespace dicemill {

/// What a device is doing now, as one job sees it. All the shares add up to 1.
struct Occupancy {
  struct Lease {
    wire::LeaseId id = 0;
    /// 0 while it is queued, or stopped for the owner.
    double share = 0;
    bool redundant = false;
  };

  /// The job's leases on the device, by id. Whether their time is useful is known only when they
  /// end.
  std::vector<Lease> leases;
  /// The shares of all that is not one of those leases.
  Times rest;
};

/// `threads` are those on which its leases may run.
Occupancy occupancy_of(const FarmState& farm, wire::JobId job, const DeviceState& device,
                       std::uint64_t threads);

}  // namespace dicemill
