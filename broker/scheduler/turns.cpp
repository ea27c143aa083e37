#include "broker/scheduler/turns.hpp"

#include <algorithm>
#include <limits>

namespace dicemill {
namespace {

// A longer item is not queued behind one copy of many: another may be free long before.
constexpr double longest_queued_item_seconds = 0.5;
// A job that had nothing to run may catch up by this much on all others together, and no more.
constexpr double most_seconds_owed = 1;
// Where jobs share a device, each round of one waits for the other's leases; so they are short.
constexpr double shared_lease_seconds = 0.05;
// For a job in latency mode, and for those that it has to queue behind in an executor.
constexpr double urgent_lease_seconds = 0.01;
constexpr auto lately = std::chrono::seconds(2);

std::uint64_t places_taken(const DeviceState& device, const JobState& job,
                           const Assignment& assignment) {
  return device.count_leases(assignment.per_core, job.is_urgent());
}

/// How far a job's leases on a device have run past the time that they were charged.
struct Overrun {
  double seconds = 0;
  /// Those that nothing should wait behind.
  std::uint64_t stuck = 0;
};

Overrun overrun_of(const FarmState& farm, const DeviceState& device, wire::JobId job) {
  Overrun overrun;
  for (const auto& [id, lease] : device.leases) {
    if (lease.job != job || !lease.per_core) continue;
    const double late = in_seconds(farm.now - lease.began) - lease.expected_seconds;
    overrun.seconds += std::max(late, 0.0);
    overrun.stuck += late > longest_queued_item_seconds ? 1 : 0;
  }
  return overrun;
}

// One lease runs while the next waits beside it. Urgent work stays free for whoever is idle first.
bool has_room_in_queue(const DeviceState& device, const JobState& job, const Assignment& assignment,
                       const Overrun& overrun) {
  const Pace& pace = assignment.pace;
  const bool queues = !assignment.per_core ||
                      (pace.is_known() && pace.seconds_for(1) < longest_queued_item_seconds &&
                       overrun.stuck < assignment.slots);
  return queues && !job.is_urgent() && places_taken(device, job, assignment) < 2 * assignment.slots;
}

}  // namespace

bool has_free_slot(const DeviceState& device, const JobState& job, const Assignment& assignment) {
  return places_taken(device, job, assignment) < assignment.slots;
}

std::optional<double> Turns::longest_lease(const JobState& job, bool per_core) const {
  if (job.is_urgent() || (shares_with_urgent && !per_core)) return urgent_lease_seconds;
  if (active_jobs > 1) return shared_lease_seconds;
  return std::nullopt;
}

Turns take_turns(FarmState& farm, const DeviceKey& key, bool may_queue) {
  const DeviceState& device = farm.devices.at(key);
  const auto competes_for_cores = [&](const JobState& job) {
    return !job.is_urgent() && job.assignments.at(key).per_core;
  };
  const double owed =
      most_seconds_owed / static_cast<double>(std::max<std::size_t>(farm.jobs.size(), 2) - 1);
  Turns turns;
  double first_in_line = std::numeric_limits<double>::infinity();
  for (auto& [id, job] : farm.jobs) {
    const auto found = job.assignments.find(key);
    if (found == job.assignments.end()) continue;
    Assignment& assignment = found->second;
    if (job.is_held()) job.room = Room::free_slot;
    if (job.is_held() || !farm.may_run(job, device, assignment)) continue;
    if (farm.now - assignment.last_leased < lately) {
      ++turns.active_jobs;
      turns.shares_with_urgent |= job.is_urgent() && !assignment.per_core;
    }
    const Overrun overrun = overrun_of(farm, device, id);
    const double clock = device.turn_clocks[assignment.per_core ? 1 : 0];
    const double used = std::max(assignment.seconds_used + overrun.seconds, clock - owed);
    assignment.seconds_used = used - overrun.seconds;
    if (has_free_slot(device, job, assignment) ||
        (may_queue && has_room_in_queue(device, job, assignment, overrun))) {
      turns.order.emplace_back(used, id);
    } else if (job.unleased > 0 && competes_for_cores(job)) {
      first_in_line = std::min(first_in_line, used);
    }
  }
  // A job that is new, or has long items, needs a free core. It would never get one if jobs that
  // are behind it in line kept the queue full.
  std::erase_if(turns.order, [&](const auto& turn) {
    return turn.first > first_in_line && competes_for_cores(farm.jobs.at(turn.second));
  });
  std::sort(turns.order.begin(), turns.order.end());
  return turns;
}

}  // namespace dicemill
