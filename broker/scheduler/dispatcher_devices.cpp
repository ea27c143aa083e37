// What the Dispatcher does for workers.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "broker/scheduler/audits.hpp"
#include "broker/scheduler/blame.hpp"
#include "broker/scheduler/dispatcher.hpp"

namespace dicemill {
namespace {

// It doubles each time, up to about ten minutes.
constexpr auto first_time_aside = std::chrono::seconds(10);
constexpr int most_doublings = 6;

}  // namespace

void Dispatcher::add_device(const PeerId& worker, wire::AddDevice device) {
  const DeviceKey key{worker, device.device};
  const wire::Availability all{key.second, std::max<std::uint64_t>(device.threads, 1)};
  DeviceState state{std::move(device), {farm_.peers.at(worker).hello.name, key.second}, all};
  const auto [added, is_new] = farm_.devices.emplace(key, std::move(state));
  if (!is_new) return;
  ++farm_.device_kinds[added->second.description.tags];
  for (const auto& [id, job] : farm_.jobs) lessor_.assign(id, key);
}

void Dispatcher::lend(const PeerId& worker, wire::Availability availability) {
  const DeviceKey key{worker, availability.device};
  const auto found = farm_.devices.find(key);
  if (found == farm_.devices.end()) return;
  DeviceState& device = found->second;
  const bool was_lent = device.is_lent();
  device.availability = std::move(availability);
  for (auto& [id, job] : farm_.jobs) {
    if (Assignment* assignment = find_assignment(id, key)) {
      assignment->set_threads(device.availability.threads);
      job.capacity.count(*assignment, farm_.now);
    }
    lessor_.assign(id, key);
  }
  if (device.is_lent() == was_lent) return lessor_.fill(key);
  publish(was_lent ? "yield" : "return", device.name.first,
          was_lent ? key.second + ": " + device.availability.reason : key.second);
  lessor_.offer_work();
  lessor_.fill(key);
}

void Dispatcher::loaded(const PeerId& worker, const wire::JobLoaded& report) {
  const DeviceKey key{worker, report.device};
  Assignment* assignment = find_assignment(report.job, key);
  if (assignment == nullptr || assignment->stage != Assignment::Stage::loading) return;
  assignment->stage = Assignment::Stage::ready;
  lessor_.fill(key);
}

void Dispatcher::refused(const PeerId& worker, const wire::JobRefused& report) {
  const DeviceKey key{worker, report.device};
  Assignment* assignment = find_assignment(report.job, key);
  if (assignment == nullptr || assignment->stage == Assignment::Stage::refused) return;
  assignment->stage = Assignment::Stage::refused;
  lessor_.take_back_all(key, report.job);
  if (assignment->times_aside == 0) {
    const JobState& job = farm_.jobs.at(report.job);
    send(job.submitter, wire::DeviceRefused{job.submitted_as, farm_.devices.at(key).name.first,
                                            report.device, report.reason});
  }
  set_aside(key, farm_.jobs.at(report.job), report.reason);
  lessor_.offer_work();
  lessor_.fill(key);
}

void Dispatcher::finished(const PeerId& worker, wire::LeaseDone report) {
  const DeviceKey key{worker, report.device};
  auto lease = lessor_.end(key, report.lease);
  if (!lease) return;
  JobState& job = farm_.jobs.at(lease->job);
  const bool gives_back =
      job.once && !lease->spare && report.items_left > 0 && report.items_left < lease->range.size();
  if (gives_back) give_back_tail(*lease, report.items_left);
  Assignment& assignment = job.assignments.at(key);
  assignment.pace.record(lease->range.size(), report.seconds);
  assignment.crashes_in_a_row = assignment.times_aside = 0;
  job.capacity.count(assignment, farm_.now);
  if (lease->spare) job.items_repeated += lease->range.size();

  const bool twin = !lease->spare && count(key, *lease, report.seconds);
  deliver(key, job,
          {.batch = lease->batch,
           .range = lease->range,
           .result = std::move(report.result),
           .seconds = report.seconds,
           .audit = lease->audit && !lease->spare,
           .twin = twin},
          report.lease);
  if (gives_back) lessor_.offer_work();
  lessor_.fill(key);
}

void Dispatcher::shortened(const PeerId& worker, const wire::LeaseShortened& report) {
  const auto device = farm_.devices.find({worker, report.device});
  if (device == farm_.devices.end() || !device->second.leases.contains(report.lease)) return;
  LeaseState& lease = device->second.leases.at(report.lease);
  if (!farm_.jobs.at(lease.job).once || lease.spare || report.range.begin != lease.range.begin ||
      report.range.end >= lease.range.end) {
    return;
  }
  give_back_tail(lease, lease.range.end - report.range.end);
  lessor_.offer_work();
}

void Dispatcher::give_back_tail(LeaseState& lease, std::uint64_t items) {
  JobState& job = farm_.jobs.at(lease.job);
  lease.range.end -= items;
  job.batches.at(lease.batch).backlog.give_back({lease.range.end, lease.range.end + items});
  job.recount(lease.batch);
}

void Dispatcher::deliver(const DeviceKey& key, JobState& job, wire::Result result,
                         std::optional<wire::LeaseId> kept) {
  result.job = job.submitted_as;
  result.worker = farm_.devices.at(key).name.first;
  result.device = key.second;
  const std::uint64_t weight = wire::weight(result.result);
  job.untaken_weight += weight;
  if (job.custody.key != 0) {
    job.custody.untaken.push_back({weight, kept ? key.first : PeerId(), kept.value_or(0)});
  }
  send(job.submitter, std::move(result));
}

bool Dispatcher::count(const DeviceKey& key, const LeaseState& lease, double seconds) {
  JobState& job = farm_.jobs.at(lease.job);
  job.items_done += lease.range.size();
  job.last_progress = farm_.now;
  farm_.devices.at(key).items_done += lease.range.size();
  earn_audits(job.assignments.at(key), seconds);

  bool twin = lessor_.revoke_twins(lease);
  if (lease.audit && !twin) {
    if (const auto auditor = find_auditor(farm_, job, key, lease.range, seconds)) {
      Assignment& assignment = job.assignments.at(*auditor);
      assignment.seconds_auditing_others += seconds;
      lessor_.grant(*auditor, {lease.job, lease.batch, lease.range, 0, false, true});
      twin = true;
    }
  }

  BatchState& batch = job.batches.at(lease.batch);
  if (batch.suspects.erase(lease.range.begin) > 0) job.recount(lease.batch);
  batch.items_left -= lease.range.size();
  if (batch.items_left == 0) erase_batch(lease.job, lease.batch);
  return twin;
}

void Dispatcher::returned(const PeerId& worker, const wire::LeaseReturned& report) {
  const DeviceKey key{worker, report.device};
  if (!farm_.devices.contains(key)) return;
  lessor_.take_back(key, report.lease);
  lessor_.offer_work();
  lessor_.fill(key);
}

void Dispatcher::crashed(const PeerId& worker, const wire::LeaseCrashed& report) {
  const DeviceKey key{worker, report.device};
  const auto lease = lessor_.end(key, report.lease);
  if (!lease) return;
  publish("crash", farm_.devices.at(key).name.first, report.cause);
  JobState& job = farm_.jobs.at(lease->job);
  ++job.assignments.at(key).crashes_in_a_row;
  if (job.once && !lease->spare) {
    fail_range(key, *lease, report);
  } else if (const auto item = isolate(*lease, report);
             item && accuse(key, *lease, *item, report)) {
    return drop_job(lease->job, fmt::format("item {} keeps failing", *item));
  }
  if (!lease->spare && job.batches.contains(lease->batch)) job.recount(lease->batch);
  doubt_device(key, job, report.cause);
  lessor_.offer_work();
  lessor_.fill(key);
}

void Dispatcher::fail_range(const DeviceKey& key, LeaseState lease,
                            const wire::LeaseCrashed& report) {
  JobState& job = farm_.jobs.at(lease.job);
  count(key, lease, 0);
  if (report.items_done > 0 && report.items_done < lease.range.size()) {
    const Range done{lease.range.begin, lease.range.begin + report.items_done};
    deliver(key, job, {.batch = lease.batch, .range = done, .result = report.result}, {});
    lease.range.begin = done.end;
  }
  deliver(key, job,
          {.batch = lease.batch,
           .range = lease.range,
           .failure = report.cause.empty() ? "no cause was given" : report.cause},
          report.lease);
}

bool Dispatcher::accuse(const DeviceKey& key, const LeaseState& lease, std::uint64_t item,
                        const wire::LeaseCrashed& report) {
  JobState& job = farm_.jobs.at(lease.job);
  Assignment& assignment = job.assignments.at(key);
  const std::string& worker = farm_.devices.at(key).name.first;
  Suspect& suspect = job.batches.at(lease.batch).suspects[item];
  ++suspect.crashes;
  suspect.victims.insert(key);
  if (assignment.pace.is_known()) {
    ++suspect.witnessed_crashes;
    suspect.witnesses.insert(key);
  }
  if (is_guilty(farm_, job, suspect, key)) {
    send(job.submitter, wire::ItemFailed{job.submitted_as, lease.batch, item, worker, report.device,
                                         report.cause});
    return true;
  }
  // A program's own failure is worth knowing of, even if the job gets round it.
  if (!report.item.empty() && !std::exchange(assignment.told_of_failure, true)) {
    send(job.submitter,
         wire::Notice{job.submitted_as, fmt::format("trying again after a failure on {} ({}): {}",
                                                    worker, report.device, report.cause)});
  }
  return false;
}

void Dispatcher::doubt_device(const DeviceKey& key, JobState& job, const std::string& cause) {
  Assignment& assignment = job.assignments.at(key);
  if (assignment.aside_until > farm_.now || !should_set_aside(farm_, job, key)) return;
  if (assignment.times_aside == 0) {
    send(job.submitter,
         wire::Notice{job.submitted_as,
                      fmt::format("{} on {} keeps failing, and is set aside for a while{}",
                                  key.second, farm_.devices.at(key).name.first,
                                  assignment.told_of_failure ? "" : ": " + cause)});
  }
  set_aside(key, job, cause);
}

std::optional<std::uint64_t> Dispatcher::isolate(const LeaseState& lease,
                                                 const wire::LeaseCrashed& report) {
  const Range range = lease.range;
  if (!lease.spare && range.size() == 1) return range.begin;
  if (!lessor_.is_stranded(lease)) return std::nullopt;
  Backlog& backlog = farm_.jobs.at(lease.job).batches.at(lease.batch).backlog;
  const std::uint64_t item = report.item.empty() ? range.end : report.item.front();
  if (item < range.begin || item >= range.end) {
    backlog.give_back_in_parts(range);
    return std::nullopt;
  }
  for (const Range rest : {Range{range.begin, item}, Range{item + 1, range.end}}) {
    if (rest.size() > 0) backlog.give_back(rest);
  }
  return item;
}

void Dispatcher::set_aside(const DeviceKey& key, JobState& job, std::string why) {
  Assignment& assignment = job.assignments.at(key);
  const int doublings = std::min(assignment.times_aside++, most_doublings);
  assignment.aside_until = farm_.now + first_time_aside * (1 << doublings);
  job.capacity.count(assignment, farm_.now);
  publish("set_aside", farm_.devices.at(key).name.first, key.second + ": " + why);
  assignment.aside_because = std::move(why);
}

void Dispatcher::remove_worker(const PeerId& worker, const std::string& why, Duration patience) {
  custodian_.leave(worker, why, patience);
  std::set<wire::JobId> affected;
  auto device = farm_.devices.lower_bound({worker, ""});
  while (device != farm_.devices.end() && device->first.first == worker) {
    for (const auto& [id, lease] : device->second.leases) {
      if (!lease.spare) affected.insert(lease.job);
    }
    lessor_.take_back_all(device->first);
    for (auto& [id, job] : farm_.jobs) {
      auto assignment = job.assignments.extract(device->first);
      if (!assignment.empty()) job.capacity.remove(assignment.mapped());
    }
    const auto kind = farm_.device_kinds.find(device->second.description.tags);
    if (--kind->second == 0) farm_.device_kinds.erase(kind);
    device = farm_.devices.erase(device);
  }
  for (auto& [id, job] : farm_.jobs) {
    for (auto& [number, batch] : job.batches) batch.workers_with_payload.erase(worker);
    if (!affected.contains(id)) continue;
    send(job.submitter,
         wire::Notice{job.submitted_as, fmt::format("lost worker {} ({}); its work goes to others",
                                                    farm_.peers.at(worker).hello.name, why)});
  }
  lessor_.offer_work();
}

Assignment* Dispatcher::find_assignment(wire::JobId job, const DeviceKey& key) {
  const auto state = farm_.jobs.find(job);
  if (state == farm_.jobs.end()) return nullptr;
  const auto assignment = state->second.assignments.find(key);
  return assignment == state->second.assignments.end() ? nullptr : &assignment->second;
}

}  // namespace dicemill
