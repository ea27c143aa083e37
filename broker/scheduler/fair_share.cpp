#include "broker/scheduler/fair_share.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "broker/scheduler/overdue.hpp"

namespace dicemill {
namespace {

// A longer item is not queued on a busy core, since another core may be free much sooner.
constexpr double longest_queued_item_seconds = 0.5;
// A job or a person that had nothing to run may catch up by this much on all others together.
constexpr double most_seconds_owed = 1;
// Where jobs share a device, each round of one waits for the other's leases; so they are short.
constexpr double shared_lease_seconds = 0.05;
// For a job in latency mode, and for those that it has to queue behind in an executor.
constexpr double urgent_lease_seconds = 0.01;
constexpr auto lately = std::chrono::seconds(2);

/// How far a job's per-core leases on a device have run past their expected times.
struct Overrun {
  double seconds = 0;
  /// Without the overdue ones, which would put their person's other jobs last for as long as they
  /// hang.
  double seconds_of_person = 0;
  /// How many are so late that nothing should be queued behind them.
  std::uint64_t long_ones = 0;
};

Overrun overrun_of(const FarmState& farm, const DeviceState& device, wire::JobId job) {
  Overrun overrun;
  for (const auto& [id, lease] : device.leases) {
    if (lease.job != job || !lease.per_core) continue;
    const double late = in_seconds(farm.now - lease.began) - lease.expected_seconds;
    overrun.seconds += std::max(late, 0.0);
    if (!lease.overdue) overrun.seconds_of_person += std::max(late, 0.0);
    overrun.long_ones += late > longest_queued_item_seconds ? 1 : 0;
  }
  return overrun;
}

// Each slot may have one lease waiting, which hides the network's latency. Urgent work is never
// queued, so that it goes to whichever device is idle first.
bool has_room_in_queue(const JobState& job, const Assignment& assignment, std::uint64_t taken,
                       const Overrun& overrun) {
  const SpeedEstimate& speed = assignment.speed();
  const bool queues = !assignment.per_core() ||
                      (speed.is_known() && speed.seconds_for(1) < longest_queued_item_seconds &&
                       overrun.long_ones < assignment.slots());
  return queues && !job.is_urgent() && taken < 2 * assignment.slots();
}

bool competes_for_cores(const JobState& job, const Assignment& assignment) {
  return !job.is_urgent() && assignment.per_core();
}

double owed_among(std::size_t count) {
  return most_seconds_owed / static_cast<double>(std::max<std::size_t>(count, 2) - 1);
}

// Returns the seconds that count now, and forgets what is no longer owed.
double catch_up(double& seconds_used, double overrun, double least) {
  seconds_used = std::max(seconds_used, least - overrun);
  return seconds_used + overrun;
}

}  // namespace

void FairShare::Place::serve(const Assignment& assignment) const {
  assignment.queue().clock = std::max(assignment.queue().clock, of_person);
  assignment.person->clock = std::max(assignment.person->clock, of_job);
}

std::optional<double> FairShare::longest_lease(const JobState& job,
                                               const Assignment& assignment) const {
  if (job.is_urgent() || (shares_with_urgent && !assignment.per_core()))
    return urgent_lease_seconds;
  if (active_jobs > 1) return shared_lease_seconds;
  return std::nullopt;
}

FairShare rank_jobs(FarmState& farm, const DeviceState& device, bool may_queue) {
  FairShare share;
  std::vector<FairShare::Candidate> waiting_for_a_core;
  std::map<const PersonShare*, double> overruns;
  for (auto& [id, job] : farm.jobs) {
    Assignment* assignment = job.assignments.find(device);
    if (assignment == nullptr) continue;
    if (job.is_blocked()) {
      job.best_vacancy = Vacancy::free_slot;  // so that it is offered again once it is unblocked
      continue;
    }
    if (!farm.may_run(job, *assignment)) continue;
    if (farm.now - assignment->last_leased < lately) {
      ++share.active_jobs;
      share.shares_with_urgent |= job.is_urgent() && !assignment->per_core();
    }
    const Overrun overrun = overrun_of(farm, device, id);
    if (overrun.seconds > 0) overruns[assignment->person] += overrun.seconds_of_person;
    const FairShare::Place place{
        .of_job = catch_up(assignment->seconds_used, overrun.seconds,
                           assignment->person->clock - owed_among(farm.jobs.size()))};
    const TakenPlaces taken = taken_places(farm, job, *assignment);
    if (taken.shut_it_out()) continue;  // others must not wait for its turn
    if (taken.leave_a_slot() ||
        (may_queue && has_room_in_queue(job, *assignment, taken.all(), overrun))) {
      share.order.push_back({place, &job, assignment, taken.leave_a_slot()});
    } else if (job.batches.unleased() > 0 && competes_for_cores(job, *assignment)) {
      waiting_for_a_core.push_back({place, &job, assignment});
    }
  }
  for (auto* candidates : {&share.order, &waiting_for_a_core}) {
    for (auto& [place, job, assignment, has_free_slot] : *candidates) {
      const auto late = overruns.find(assignment->person);
      place.of_person =
          catch_up(assignment->person->seconds_used, late == overruns.end() ? 0 : late->second,
                   assignment->queue().clock - owed_among(farm.people));
    }
  }
  // A job that is new, or has long items, needs a free core. It would never get one if jobs that
  // are behind it in line kept the queue full.
  for (const FairShare::Candidate& waiting : waiting_for_a_core) {
    std::erase_if(share.order, [&](const FairShare::Candidate& next) {
      return next.place > waiting.place && competes_for_cores(*next.job, *next.assignment);
    });
  }
  std::sort(share.order.begin(), share.order.end(), [](const auto& left, const auto& right) {
    return std::tie(left.place, left.job->id) < std::tie(right.place, right.job->id);
  });
  return share;
}

}  // namespace dicemill
