#include "broker/scheduler/overdue.hpp"

#include <algorithm>
#include <set>

namespace dicemill {
namespace {

// A lease is overdue once it has run for this long, plus so many times what was expected.
constexpr double least_overdue_seconds = 3;
constexpr double times_expected = 4;
// Each of a person's runs that is overdue on a device adds a process there, and takes CPU time from
// other people. With this many, their further jobs wait.
constexpr std::size_t most_overdue_runs = 3;

bool is_wanted_by_another(const FarmState& farm, const JobState& job, const LeaseState& lease) {
  return std::any_of(farm.jobs.begin(), farm.jobs.end(), [&](const auto& entry) {
    const JobState& other = entry.second;
    const Assignment* assignment = other.assignments.find(*lease.device);
    return other.submitter.instance != job.submitter.instance && !other.batches.empty() &&
           assignment != nullptr && assignment->per_core() == lease.per_core;
  });
}

}  // namespace

void mark_overdue_leases(FarmState& farm, ActionQueue& actions) {
  if (farm.jobs.size() < 2) return;
  for (const auto& [key, device] : farm.devices) {
    if (!device.is_lent()) continue;
    for (const auto& [id, lease] : device.leases) {
      const double limit = least_overdue_seconds + times_expected * lease.expected_seconds;
      if (lease.overdue || in_seconds(farm.now - lease.began) < limit) continue;
      // The commands of a `map` may take any time, and count on the cores that they were given.
      const JobState& job = farm.jobs.at(lease.job);
      if (job.runs_once() || !is_wanted_by_another(farm, job, lease)) continue;
      if (!lease.per_core) {
        if (!device.leases.has_begun(lease) || !farm.peers.at(key.worker).hello.sets_apart)
          continue;
        actions.send(key.worker, wire::SetApart{lease.job, id, key.device});
      }
      LeaseTable::mark_overdue(lease, farm.now);
    }
  }
}

TakenPlaces taken_places(const FarmState& farm, const JobState& job, const Assignment& assignment) {
  TakenPlaces taken{.slots = assignment.slots()};
  std::uint64_t overdue_of_others = 0;
  std::set<Instance> overdue_runs_of_person;
  for (const auto& [id, lease] : assignment.device().leases) {
    if (lease.per_core != assignment.per_core() || lease.urgent != job.is_urgent()) continue;
    if (!lease.overdue) {
      ++taken.by_timely;
      continue;
    }
    const SubmitterState& holder = farm.jobs.at(lease.job).submitter;
    if (holder.person == job.submitter.person) overdue_runs_of_person.insert(holder.instance);
    ++(holder.instance == job.submitter.instance ? taken.by_overdue : overdue_of_others);
  }
  const bool gets_past = overdue_runs_of_person.size() < most_overdue_runs;
  taken.by_overdue += std::min(overdue_of_others, gets_past ? taken.slots - 1 : UINT64_MAX);
  return taken;
}

}  // namespace dicemill
