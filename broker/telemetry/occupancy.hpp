#pragma once

#include <vector>

#include "broker/scheduler/farm_state.hpp"
#include "dicemill/time_kinds.hpp"

namespace dicemill {

/// What a device is doing now, as one job sees it. All the shares add up to 1.
struct Occupancy {
  struct Lease {
    wire::LeaseId id = 0;
    /// 0 while it is queued, or stopped for the owner.
    double share = 0;
    bool spare = false;
  };

  /// All of the job's on the device, by id. What their time was worth shows only at their end.
  std::vector<Lease> leases;
  Times rest;
};

/// `threads` are those on which its leases may run.
Occupancy occupancy_of(const FarmState& farm, wire::JobId job, const DeviceKey& key,
                       std::uint64_t threads);

}  // namespace dicemill
