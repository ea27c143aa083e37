#pragma once

#include "broker/scheduler/actions.hpp"
#include "broker/scheduler/state/farm_state.hpp"

// A sample is never interrupted, and one that loops for ever looks like one that is slow. So a
// lease that is far overdue goes on, and other submitters get one slot beside it.

namespace dicemill {

/// Marks the leases that are far overdue while another submitter wants their device.
void mark_overdue_leases(FarmState& farm, ActionQueue& actions);

/// How many of a device's slots and places in its queue are taken, as one job sees it.
struct TakenPlaces {
  [[nodiscard]] std::uint64_t all() const { return by_timely + by_overdue; }
  [[nodiscard]] bool leave_a_slot() const { return all() < slots; }
  /// The job gets nothing there until an overdue lease ends.
  [[nodiscard]] bool shut_it_out() const { return by_overdue >= slots; }

  std::uint64_t slots = 0;
  std::uint64_t by_timely = 0;
  std::uint64_t by_overdue = 0;
};

TakenPlaces taken_places(const FarmState& farm, const JobState& job, const Assignment& assignment);

}  // namespace dicemill
