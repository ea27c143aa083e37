#include "broker/scheduler/lease_allocator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "broker/scheduler/audits.hpp"
#include "broker/scheduler/crash_policy.hpp"
#include "broker/scheduler/fair_share.hpp"

namespace dicemill {
namespace {

// About what a lease and its result cost the broker and its link.
constexpr double broker_seconds_per_lease = 50e-6;

// Guided self-scheduling: a slot may take half of its proportional share of the unleased items.
// Leases then shrink toward the end, and all devices finish at about the same time.
double share_of(const JobState& job, const SpeedEstimate& speed) {
  const Capacity& capacity = job.assignments.capacity();
  if (capacity.slots == 1) return std::numeric_limits<double>::infinity();
  if (!speed.is_known()) return 0;
  const double total_rate = std::max(capacity.rate, speed.rate());
  return static_cast<double>(job.batches.unleased()) * speed.rate() / total_rate / 2;
}

// The broker handles one lease at a time, so a lease should last as long as the broker needs to
// serve all slots. A small batch ends sooner on fewer slots; the square root is that optimum.
double least_seconds(const JobState& job, const BatchState& batch, const SpeedEstimate& speed) {
  if (!speed.is_known()) return 0;
  const double work = static_cast<double>(batch.backlog.items()) / speed.rate();
  return std::min(static_cast<double>(job.assignments.capacity().slots) * broker_seconds_per_lease,
                  std::sqrt(work * broker_seconds_per_lease));
}

// Leases under a rate limit are late by design, and a duplicate would only use up more of it.
bool may_duplicate(const JobState& job) {
  const Channels& hints = job.hints.in_force;
  return !job.runs_once() && !hints.tasks.rate_limit && !hints.results.rate_limit;
}

void note_reassignment(JobState& job, const LeaseState& taken) {
  job.notices.reassigned[taken.device->worker_name()] += taken.range.size();
}

}  // namespace

// A job is loaded only once it has had a batch, since its first variants are all known by then.
void LeaseAllocator::assign(JobState& job, DeviceState& device) {
  if (!job.batches.has_started() || job.submitter.is_disconnected || !device.is_lent() ||
      farm_.distrusts(job, device) || !job.recovery.missing_batches.empty() ||
      job.recovery.open_questions.contains(farm_.instance_of(device.key.worker))) {
    return;
  }
  const Assignment* earlier = job.assignments.find(device);
  if (earlier == nullptr ||
      (earlier->stage == Assignment::Stage::refused && !earlier->is_set_aside(farm_.now))) {
    load(job, device);
  }
}

void LeaseAllocator::assign_all(JobState& job) {
  for (auto& [key, device] : farm_.devices) assign(job, device);
}

bool LeaseAllocator::load(JobState& job, DeviceState& device) {
  const wire::AddVariant* variant = job.variant_for(device);
  if (variant == nullptr || !farm_.understands(job, device)) return false;
  const PeerId& worker = device.key.worker;
  const wire::Hello& hello = farm_.peers.at(worker).hello;
  const bool keeps = job.is_recoverable() && hello.keeps && variant->per_core;
  if (keeps && farm_.holders.try_emplace(hello.instance).second) {
    actions_.keep_holders(farm_.list_holders());
  }
  Assignment& assignment = job.assignments.start_loading(device, variant->per_core, farm_.now);
  assignment.keeps_leases = keeps;
  assignment.person = &assignment.queue().people[job.submitter.person];
  if (farm_.has_latency_channel || job.hints.in_force != Channels{}) {
    actions_.send(worker, farm_.hints_for(job, job.id));
  }
  actions_.send(worker, wire::LoadJob{job.id, device.key.device, variant->files, variant->per_core,
                                      job.runs_once(), job.retries, keeps ? job.recovery.key : 0});
  return true;
}

bool LeaseAllocator::adopt(JobState& job, const PeerId& worker, const wire::Claim& claim) {
  DeviceState* device = farm_.find_device(worker, claim.device);
  if (device == nullptr || device->leases.find(claim.lease) != nullptr ||
      !job.batches.contains(claim.batch) ||
      (job.assignments.find(*device) == nullptr && !load(job, *device)) ||
      !job.batches.claim(claim.batch, claim.range)) {
    return false;
  }
  record(job.assignments.at(*device),
         {.job = job.id, .batch = claim.batch, .range = claim.range, .id = claim.lease});
  return true;
}

void LeaseAllocator::fill(DeviceState& device) {
  while (lease_next(device, true)) {
  }
}

// Free slots are filled first, one per device in turn. Only then does a device queue a lease.
void LeaseAllocator::fill_all() {
  if (farm_.jobs.empty()) return;
  for (auto& [id, job] : farm_.jobs) job.best_vacancy = Vacancy::none;
  const auto ran_out = [this] {
    if (has_work_to_offer()) return false;
    // The devices that were not asked may have free slots.
    for (auto& [id, job] : farm_.jobs) job.best_vacancy = Vacancy::free_slot;
    return true;
  };
  std::vector<DeviceState*> unfilled;
  for (auto& [key, device] : farm_.devices) {
    if (ran_out()) return;
    if (lease_next(device, false)) unfilled.push_back(&device);
  }
  while (!unfilled.empty()) {
    if (ran_out()) return;
    std::erase_if(unfilled, [this](DeviceState* device) { return !lease_next(*device, false); });
  }
  for (auto& [key, device] : farm_.devices) {
    if (ran_out()) return;
    if (!device.leases.empty()) fill(device);
  }
}

void LeaseAllocator::offer_work(Vacancy least) {
  if (std::any_of(farm_.jobs.begin(), farm_.jobs.end(),
                  [least](const auto& entry) { return entry.second.best_vacancy >= least; })) {
    fill_all();
  }
}

bool LeaseAllocator::has_work_to_offer() {
  return std::any_of(farm_.jobs.begin(), farm_.jobs.end(), [this](auto& entry) {
    JobState& job = entry.second;
    return !job.is_blocked() &&
           (!job.batches.leasable().empty() || (may_duplicate(job) && has_stragglers(farm_, job)));
  });
}

bool LeaseAllocator::lease_next(DeviceState& device, bool may_queue) {
  const FairShare share = rank_jobs(farm_, device, may_queue);
  for (const auto& [place, job, assignment, has_free_slot] : share.order) {
    if (!lease_from(*job, *assignment, has_free_slot, share.longest_lease(*job, *assignment)))
      continue;
    place.serve(*assignment);
    return true;
  }
  for (const auto& [place, job, assignment, has_free_slot] : share.order) {
    if (has_free_slot && duplicate(*job, *assignment, {})) return true;
  }
  for (const auto& [place, job, assignment, has_free_slot] : share.order) {
    job->best_vacancy =
        std::max(job->best_vacancy, has_free_slot ? Vacancy::free_slot : Vacancy::in_queue);
  }
  return false;
}

bool LeaseAllocator::lease_from(JobState& job, Assignment& assignment, bool has_free_slot,
                                std::optional<double> most_seconds) {
  const SpeedEstimate& speed = assignment.speed();
  const DeviceLeases& held = assignment.device().leases;
  for (const wire::BatchId number : job.batches.leasable()) {
    const bool is_oldest = number == job.batches.oldest();
    if (!is_oldest && duplicate(job, assignment, {true, number - 1})) return true;
    const BatchState& batch = job.batches.at(number);
    for (const auto& [item, crashes] : batch.crashed_items) {
      const bool is_leased = !farm_.leases.holders(job.id, number, item).empty();
      if (is_leased || !may_retry(farm_, job, crashes, assignment)) continue;
      grant(assignment, {job.id, number, {item, item + 1}});
      return true;
    }
    if (batch.backlog.size() == 0) continue;
    double share = share_of(job, speed);
    const double least = std::min(least_seconds(job, batch, speed), most_seconds.value_or(1));
    // The last few items go to whichever device is free first, not into a queue. But a device that
    // has other jobs may never be free.
    const bool is_busy = !has_free_slot &&
                         std::all_of(held.begin(), held.end(),
                                     [&](const auto& entry) { return entry.second.job == job.id; });
    if (is_busy &&
        share < std::max(static_cast<double>(speed.smallest()), speed.rate() * least / 2)) {
      return false;
    }
    if (most_seconds) share = std::min(share, speed.rate() * *most_seconds);

    const auto audit = begin_audit(job, assignment);
    const std::uint64_t size =
        std::min({speed.lease_size(share, least), batch.largest_range, audit.value_or(UINT64_MAX)});
    grant(assignment, {job.id, number, job.batches.take(number, size), audit.has_value()});
    return true;
  }
  return duplicate(job, assignment, {true});
}

bool LeaseAllocator::duplicate(JobState& job, Assignment& assignment,
                               const StragglerSearch& search) {
  if (!may_duplicate(job)) return false;
  const LeaseState* straggler = find_straggler(farm_, job, assignment, search);
  if (straggler == nullptr) return false;
  // A duplicate that only speeds up the end of a round is not worth telling anyone.
  if (search.only_stuck) note_reassignment(job, *straggler);
  grant(assignment, {job.id, straggler->batch, straggler->range});
  return true;
}

void LeaseAllocator::record(Assignment& assignment, LeaseState lease) {
  lease.device = &assignment.device();
  lease.per_core = assignment.per_core();
  lease.urgent = farm_.jobs.at(lease.job).is_urgent();
  lease.began = farm_.now;
  lease.expected_seconds = assignment.speed().seconds_for(lease.range.size());
  farm_.leases.add(lease);
  assignment.charge(lease.expected_seconds);
  assignment.last_leased = farm_.now;
}

void LeaseAllocator::grant(Assignment& assignment, LeaseState lease) {
  const DeviceState& device = assignment.device();
  // An adopted lease may have any number.
  while (device.leases.find(++last_lease_) != nullptr) {
  }
  lease.id = last_lease_;
  record(assignment, lease);
  BatchQueue& batches = farm_.jobs.at(lease.job).batches;
  const BatchState& batch = batches.at(lease.batch);
  if (batches.needs_payload(lease.batch, device.key.worker)) {
    actions_.send(device.key.worker, wire::OpenBatch{lease.job, lease.batch, batch.payload});
  }
  wire::Lease order{lease.job, lease.batch, lease.id, device.key.device, lease.range};
  if (!batch.inputs.empty()) {
    const std::string* first = &batch.inputs[lease.range.begin];
    order.inputs.assign(first, first + lease.range.size());
  }
  actions_.send(device.key.worker, std::move(order));
}

std::optional<LeaseState> LeaseAllocator::end(const DeviceState& device, wire::LeaseId id) {
  const LeaseState* lease = device.leases.find(id);
  if (lease == nullptr) return std::nullopt;
  // The job was charged the expected time in advance.
  const double seconds = device.leases.has_begun(*lease) ? in_seconds(farm_.now - lease->began) : 0;
  farm_.jobs.at(lease->job).assignments.at(device).charge(seconds - lease->expected_seconds);
  return farm_.leases.remove(*lease, farm_.now);
}

bool LeaseAllocator::needs_requeue(const LeaseState& ended) const {
  return !ended.redundant &&
         farm_.leases.holders(ended.job, ended.batch, ended.range.begin).empty() &&
         !farm_.jobs.at(ended.job)
              .batches.at(ended.batch)
              .crashed_items.contains(ended.range.begin);
}

void LeaseAllocator::take_back(const DeviceState& device, wire::LeaseId id) {
  const auto lease = end(device, id);
  if (!lease || !needs_requeue(*lease)) return;
  JobState& job = farm_.jobs.at(lease->job);
  job.batches.give_back(lease->batch, lease->range);
  note_reassignment(job, *lease);
}

void LeaseAllocator::take_back_all(const DeviceState& device, std::optional<wire::JobId> job) {
  for (const LeaseState& lease : device.leases.copy()) {
    if (job.value_or(lease.job) == lease.job) take_back(device, lease.id);
  }
}

bool LeaseAllocator::revoke(const JobState& job, wire::BatchId batch, Range range) {
  const auto leases = farm_.leases.make_redundant(job.id, batch, range);
  for (const LeaseState* lease : leases) {
    const DeviceKey& key = lease->device->key;
    actions_.send(key.worker, wire::Revoke{job.id, lease->id, key.device});
  }
  return !leases.empty();
}

void LeaseAllocator::close_batch(JobState& job, wire::BatchId batch) {
  revoke(job, batch, {0, UINT64_MAX});
  for (const PeerId& worker : job.batches.at(batch).workers_with_payload) {
    actions_.send(worker, wire::CloseBatch{job.id, batch});
  }
  job.batches.erase(batch);
}

}  // namespace dicemill
