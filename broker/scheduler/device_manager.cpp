#include "broker/scheduler/device_manager.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "broker/scheduler/audits.hpp"
#include "broker/scheduler/crash_policy.hpp"

namespace dicemill {
namespace {

// Exponential backoff, up to about ten minutes.
constexpr auto first_time_aside = std::chrono::seconds(10);
constexpr int most_doublings = 6;

}  // namespace

Assignment* DeviceManager::find_assignment(const PeerId& worker, const auto& report) {
  const DeviceState* device = farm_.find_device(worker, report.device);
  const auto job = farm_.jobs.find(report.job);
  if (device == nullptr || job == farm_.jobs.end()) return nullptr;
  return job->second.assignments.find(*device);
}

std::optional<LeaseState> DeviceManager::end_lease(const PeerId& worker, const auto& report) {
  const DeviceState* device = farm_.find_device(worker, report.device);
  return device == nullptr ? std::nullopt : allocator_.end(*device, report.lease);
}

void DeviceManager::add_device(const PeerId& worker, wire::AddDevice description) {
  const DeviceKey key{worker, description.device};
  if (farm_.devices.contains(key)) return;
  ++device_kinds_[description.tags];
  const wire::Availability all{key.device, std::max<std::uint64_t>(description.threads, 1)};
  DeviceState& device = farm_.devices[key];
  device = {key, {farm_.peers.at(worker).hello.name, key.device}, std::move(description), all};
  for (auto& [id, job] : farm_.jobs) allocator_.assign(job, device);
}

void DeviceManager::set_availability(const PeerId& worker, wire::Availability availability) {
  DeviceState* device = farm_.find_device(worker, availability.device);
  if (device == nullptr) return;
  const bool was_lent = device->is_lent();
  device->availability = std::move(availability);
  for (auto& [id, job] : farm_.jobs) {
    if (Assignment* assignment = job.assignments.find(*device)) {
      job.assignments.update_threads(*assignment, farm_.now);
    }
    allocator_.assign(job, *device);
  }
  if (device->is_lent() != was_lent) {
    actions_.publish(was_lent ? "yield" : "return", device->worker_name(),
                     device->key.device + (was_lent ? ": " + device->availability.reason : ""));
    allocator_.offer_work();
  }
  allocator_.fill(*device);
}

void DeviceManager::job_loaded(const PeerId& worker, const wire::JobLoaded& report) {
  Assignment* assignment = find_assignment(worker, report);
  if (assignment == nullptr || assignment->stage != Assignment::Stage::loading) return;
  assignment->stage = Assignment::Stage::ready;
  allocator_.fill(assignment->device());
}

void DeviceManager::job_refused(const PeerId& worker, const wire::JobRefused& report) {
  Assignment* assignment = find_assignment(worker, report);
  if (assignment == nullptr || assignment->stage == Assignment::Stage::refused) return;
  JobState& job = farm_.jobs.at(report.job);
  DeviceState& device = assignment->device();
  assignment->stage = Assignment::Stage::refused;
  allocator_.take_back_all(device, job.id);
  if (assignment->failures.times_set_aside == 0) {
    actions_.send(job.submitter.peer, wire::DeviceRefused{job.submitter.job, device.worker_name(),
                                                          report.device, report.reason});
  }
  set_aside(job, *assignment, report.reason);
  allocator_.offer_work();
  allocator_.fill(device);
}

void DeviceManager::lease_done(const PeerId& worker, wire::LeaseDone report) {
  const auto ended = end_lease(worker, report);
  if (!ended) return;
  LeaseState lease = *ended;
  JobState& job = farm_.jobs.at(lease.job);
  const bool gives_back = job.runs_once() && !lease.redundant && report.items_left > 0 &&
                          report.items_left < lease.range.size();
  if (gives_back) {
    job.batches.give_back(lease.batch, {lease.range.end - report.items_left, lease.range.end});
    lease.range.end -= report.items_left;
  }
  Assignment& assignment = job.assignments.at(*lease.device);
  job.assignments.record_speed(assignment, lease.range.size(), report.seconds, farm_.now);
  assignment.failures.crashes_in_a_row = assignment.failures.times_set_aside = 0;
  if (lease.redundant) job.progress.items_repeated += lease.range.size();

  const bool has_duplicate = !lease.redundant && complete(job, lease, report.seconds);
  deliver(job, *lease.device,
          {.batch = lease.batch,
           .range = lease.range,
           .result = std::move(report.result),
           .seconds = report.seconds,
           .audit = lease.audit && !lease.redundant,
           .twin = has_duplicate},
          lease.id);
  if (gives_back) allocator_.offer_work();
  allocator_.fill(*lease.device);
}

void DeviceManager::lease_shortened(const PeerId& worker, const wire::LeaseShortened& report) {
  const DeviceState* device = farm_.find_device(worker, report.device);
  const LeaseState* lease = device == nullptr ? nullptr : device->leases.find(report.lease);
  if (lease == nullptr) return;
  JobState& job = farm_.jobs.at(lease->job);
  if (!job.runs_once() || lease->redundant || report.range.begin != lease->range.begin ||
      report.range.end >= lease->range.end) {
    return;
  }
  job.batches.give_back(lease->batch, {report.range.end, lease->range.end});
  LeaseTable::shorten(*lease, report.range.end);
  allocator_.offer_work();
}

void DeviceManager::deliver(JobState& job, const DeviceState& device, wire::Result result,
                            std::optional<wire::LeaseId> to_release) {
  result.job = job.submitter.job;
  result.worker = device.worker_name();
  result.device = device.key.device;
  const std::uint64_t weight = wire::weight(result.result);
  job.submitter.untaken_weight += weight;
  if (job.is_recoverable()) {
    job.recovery.untaken.push_back(
        {weight, to_release ? device.key.worker : PeerId(), to_release.value_or(0)});
  }
  actions_.send(job.submitter.peer, std::move(result));
}

bool DeviceManager::complete(JobState& job, const LeaseState& lease, double seconds) {
  job.progress.items_done += lease.range.size();
  job.progress.last_result = farm_.now;
  lease.device->items_done += lease.range.size();
  earn_audits(job.assignments.at(*lease.device), seconds);

  bool has_duplicate = allocator_.revoke(job, lease.batch, lease.range);
  if (lease.audit && !has_duplicate) {
    if (const auto* auditor = find_auditor(farm_, job, lease.device->key, lease.range, seconds)) {
      Assignment& assignment = job.assignments.at(*auditor);
      assignment.audits.seconds_checking_others += seconds;
      allocator_.grant(
          assignment,
          {.job = job.id, .batch = lease.batch, .range = lease.range, .redundant = true});
      has_duplicate = true;
    }
  }
  if (job.batches.complete(lease.batch, lease.range)) allocator_.close_batch(job, lease.batch);
  return has_duplicate;
}

void DeviceManager::lease_returned(const PeerId& worker, const wire::LeaseReturned& report) {
  DeviceState* device = farm_.find_device(worker, report.device);
  if (device == nullptr) return;
  allocator_.take_back(*device, report.lease);
  allocator_.offer_work();
  allocator_.fill(*device);
}

void DeviceManager::lease_crashed(const PeerId& worker, const wire::LeaseCrashed& report) {
  const auto lease = end_lease(worker, report);
  if (!lease) return;
  DeviceState& device = *lease->device;
  actions_.publish("crash", device.worker_name(), report.cause);
  JobState& job = farm_.jobs.at(lease->job);
  Assignment& assignment = job.assignments.at(device);
  ++assignment.failures.crashes_in_a_row;
  if (job.runs_once() && !lease->redundant) {
    deliver_crash(job, *lease, report);
  } else if (const auto item = isolate_crash(job, *lease, report);
             item && record_crash(job, *lease, *item, report)) {
    return jobs_.drop_job(job.id, fmt::format("item {} keeps failing", *item));
  }
  set_aside_if_failing(job, assignment, report.cause);
  allocator_.offer_work();
  allocator_.fill(device);
}

void DeviceManager::deliver_crash(JobState& job, LeaseState lease,
                                  const wire::LeaseCrashed& report) {
  complete(job, lease, 0);
  if (report.items_done > 0 && report.items_done < lease.range.size()) {
    const Range done{lease.range.begin, lease.range.begin + report.items_done};
    deliver(job, *lease.device, {.batch = lease.batch, .range = done, .result = report.result}, {});
    lease.range.begin = done.end;
  }
  deliver(job, *lease.device,
          {.batch = lease.batch,
           .range = lease.range,
           .failure = report.cause.empty() ? "no cause was given" : report.cause},
          lease.id);
}

std::optional<std::uint64_t> DeviceManager::isolate_crash(JobState& job, const LeaseState& lease,
                                                          const wire::LeaseCrashed& report) {
  const Range range = lease.range;
  if (!lease.redundant && range.size() == 1) return range.begin;
  if (!allocator_.needs_requeue(lease)) return std::nullopt;
  const std::uint64_t item = report.item.empty() ? range.end : report.item.front();
  if (item < range.begin || item >= range.end) {
    job.batches.give_back_in_parts(lease.batch, range);
    return std::nullopt;
  }
  for (const Range rest : {Range{range.begin, item}, Range{item + 1, range.end}}) {
    if (rest.size() > 0) job.batches.give_back(lease.batch, rest);
  }
  return item;
}

bool DeviceManager::record_crash(JobState& job, const LeaseState& lease, std::uint64_t item,
                                 const wire::LeaseCrashed& report) {
  Assignment& assignment = job.assignments.at(*lease.device);
  const std::string& worker = lease.device->worker_name();
  const CrashRecord& crashes =
      job.batches.record_crash(lease.batch, item, lease.device->key, assignment.speed().is_known());
  if (is_item_at_fault(farm_, job, crashes, assignment)) {
    actions_.send(job.submitter.peer, wire::ItemFailed{job.submitter.job, lease.batch, item, worker,
                                                       report.device, report.cause});
    return true;
  }
  // A program's own failure is worth knowing of, even if the job gets round it.
  if (!report.item.empty() && !std::exchange(assignment.failures.told_submitter, true)) {
    actions_.notify(job.submitter, fmt::format("trying again after a failure on {} ({}): {}",
                                               worker, report.device, report.cause));
  }
  return false;
}

void DeviceManager::set_aside_if_failing(JobState& job, Assignment& assignment,
                                         const std::string& cause) {
  if (assignment.is_set_aside(farm_.now) || !should_set_aside(farm_, job, assignment)) return;
  if (assignment.failures.times_set_aside == 0) {
    const DeviceState& device = assignment.device();
    actions_.notify(
        job.submitter,
        fmt::format("{} on {} keeps failing, and is set aside for a while{}", device.key.device,
                    device.worker_name(), assignment.failures.told_submitter ? "" : ": " + cause));
  }
  set_aside(job, assignment, cause);
}

void DeviceManager::set_aside(JobState& job, Assignment& assignment, const std::string& why) {
  const int doublings = std::min(assignment.failures.times_set_aside++, most_doublings);
  job.assignments.set_aside(assignment, first_time_aside * (1 << doublings), farm_.now);
  assignment.failures.why_set_aside = why;
  const DeviceState& device = assignment.device();
  actions_.publish("set_aside", device.worker_name(), device.key.device + ": " + why);
}

void DeviceManager::remove_worker(const PeerId& worker, const std::string& why) {
  std::set<wire::JobId> affected;
  const auto devices = entries_of(farm_.devices, worker);
  for (const auto& [key, device] : devices) {
    for (const auto& [id, lease] : device.leases) {
      if (!lease.redundant) affected.insert(lease.job);
    }
    allocator_.take_back_all(device);
    for (auto& [id, job] : farm_.jobs) job.assignments.erase(device);
    const auto kind = device_kinds_.find(device.description.tags);
    if (--kind->second == 0) device_kinds_.erase(kind);
  }
  farm_.devices.erase(devices.begin(), devices.end());
  for (auto& [id, job] : farm_.jobs) {
    job.batches.forget_worker(worker);
    if (!affected.contains(id)) continue;
    actions_.notify(job.submitter, fmt::format("lost worker {} ({}); its work goes to others",
                                               farm_.peers.at(worker).hello.name, why));
  }
  allocator_.offer_work();
}

wire::Pool DeviceManager::describe_pool() const {
  wire::Pool pool;
  for (const auto& [tags, count] : device_kinds_) pool.device_tags.push_back(tags);
  return pool;
}

}  // namespace dicemill
