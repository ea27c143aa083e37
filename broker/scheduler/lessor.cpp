#include "broker/scheduler/lessor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "broker/scheduler/audits.hpp"
#include "broker/scheduler/blame.hpp"
#include "broker/scheduler/turns.hpp"

namespace dicemill {
namespace {

// About what a lease and its result cost the broker and its link.
constexpr double broker_seconds_per_lease = 50e-6;

// Half of what the device would do of the job's unleased items if all devices ended together. So
// leases shrink toward the end, unless the device is alone.
double share_of(const JobState& job, const Pace& pace) {
  if (job.capacity.slots == 1) return std::numeric_limits<double>::infinity();
  if (!pace.is_known()) return 0;
  const double total_rate = std::max(job.capacity.rate, pace.rate());
  return static_cast<double>(job.unleased) * pace.rate() / total_rate / 2;
}

// The broker serves one lease at a time, so shorter ones than this would only wait for it: if all
// devices get one or, with little work, if so many do that it ends soonest.
double least_seconds(const JobState& job, const BatchState& batch, const Pace& pace) {
  if (!pace.is_known()) return 0;
  const double work = static_cast<double>(batch.backlog.items()) / pace.rate();
  return std::min(static_cast<double>(job.capacity.slots) * broker_seconds_per_lease,
                  std::sqrt(work * broker_seconds_per_lease));
}

// Leases under a rate limit are late by design, and a duplicate would only use up more of it.
bool may_duplicate(const JobState& job) {
  return !job.once && !job.channels.tasks.rate_limit && !job.channels.results.rate_limit;
}

}  // namespace

void Lessor::assign(wire::JobId id, const DeviceKey& key) {
  JobState& job = farm_.jobs.at(id);
  const DeviceState& device = farm_.devices.at(key);
  if (!job.started || job.orphaned || !device.is_lent() || farm_.distrusts(job, device)) return;
  if (!job.custody.missing_batches.empty() ||
      job.custody.asked.contains(farm_.instance_of(key.first))) {
    return;
  }
  if (const auto known = job.assignments.find(key); known != job.assignments.end()) {
    const Assignment& earlier = known->second;
    if (earlier.stage != Assignment::Stage::refused || earlier.aside_until > farm_.now) return;
  }
  load(id, key);
}

bool Lessor::load(wire::JobId id, const DeviceKey& key) {
  JobState& job = farm_.jobs.at(id);
  const DeviceState& device = farm_.devices.at(key);
  const wire::AddVariant* variant = job.variant_for(device.description.tags);
  if (variant == nullptr) return false;
  const wire::Hello& worker = farm_.peers.at(key.first).hello;
  const std::uint64_t kept_as = worker.keeps && variant->per_core ? job.custody.key : 0;
  if (kept_as != 0 && farm_.holders.try_emplace(worker.instance).second) {
    actions_.emplace_back(action::KeepHolders{farm_.list_holders()});
  }
  Assignment& assignment = job.assignments[key];
  assignment.stage = Assignment::Stage::loading;
  assignment.per_core = variant->per_core;
  assignment.is_kept = kept_as != 0;
  assignment.pace = {};
  assignment.set_threads(device.availability.threads);
  job.capacity.count(assignment, farm_.now);
  if (farm_.gentle || job.channels != Channels{}) {
    actions_.emplace_back(action::Send{key.first, farm_.hints_for(job, id)});
  }
  actions_.emplace_back(
      action::Send{key.first, wire::LoadJob{id, key.second, variant->files, variant->per_core,
                                            job.once, job.retries, kept_as}});
  return true;
}

bool Lessor::adopt(wire::JobId id, const PeerId& worker, const wire::Claim& claim) {
  JobState& job = farm_.jobs.at(id);
  const DeviceKey key{worker, claim.device};
  const auto device = farm_.devices.find(key);
  const auto batch = job.batches.find(claim.batch);
  if (device == farm_.devices.end() || device->second.leases.contains(claim.lease) ||
      batch == job.batches.end() || (!job.assignments.contains(key) && !load(id, key)) ||
      !batch->second.backlog.claim(claim.range)) {
    return false;
  }
  job.recount(claim.batch);
  record(key, claim.lease, {id, claim.batch, claim.range});
  return true;
}

void Lessor::fill(const DeviceKey& key) {
  while (lease_next(key, true)) {
  }
}

// Work is spread over the devices first, and none queues a lease while another has a free slot.
void Lessor::fill_all() {
  if (farm_.jobs.empty()) return;
  for (auto& [id, job] : farm_.jobs) job.room = Room::none;
  const auto ran_out = [this] {
    if (has_work_to_offer()) return false;
    for (auto& [id, job] : farm_.jobs) job.room = Room::free_slot;  // we have not asked them all
    return true;
  };
  std::vector<const DeviceKey*> hungry;
  for (const auto& [key, device] : farm_.devices) {
    if (ran_out()) return;
    if (lease_next(key, false)) hungry.push_back(&key);
  }
  while (!hungry.empty()) {
    if (ran_out()) return;
    std::erase_if(hungry, [this](const DeviceKey* key) { return !lease_next(*key, false); });
  }
  for (const auto& [key, device] : farm_.devices) {
    if (ran_out()) return;
    if (!device.leases.empty()) fill(key);
  }
}

void Lessor::offer_work(Room least) {
  if (std::any_of(farm_.jobs.begin(), farm_.jobs.end(),
                  [least](const auto& entry) { return entry.second.room >= least; })) {
    fill_all();
  }
}

bool Lessor::has_work_to_offer() {
  return std::any_of(farm_.jobs.begin(), farm_.jobs.end(), [this](auto& entry) {
    JobState& job = entry.second;
    return !job.is_held() &&
           (!job.leasable.empty() || (may_duplicate(job) && has_stragglers(farm_, entry.first)));
  });
}

bool Lessor::lease_next(const DeviceKey& key, bool may_queue) {
  DeviceState& device = farm_.devices.at(key);
  const Turns turns = take_turns(farm_, key, may_queue);
  for (const auto& [seconds_used, id] : turns.order) {
    const JobState& job = farm_.jobs.at(id);
    const bool per_core = job.assignments.at(key).per_core;
    if (!lease_from(id, key, turns.longest_lease(job, per_core))) continue;
    double& clock = device.turn_clocks[per_core ? 1 : 0];
    clock = std::max(clock, seconds_used);
    return true;
  }
  for (const auto& [seconds_used, id] : turns.order) {
    const JobState& job = farm_.jobs.at(id);
    if (!has_free_slot(device, job, job.assignments.at(key))) continue;
    if (duplicate(id, key, {})) return true;
  }
  for (const auto& [seconds_used, id] : turns.order) {
    JobState& job = farm_.jobs.at(id);
    const bool is_free = has_free_slot(device, job, job.assignments.at(key));
    job.room = std::max(job.room, is_free ? Room::free_slot : Room::in_a_queue);
  }
  return false;
}

bool Lessor::lease_from(wire::JobId id, const DeviceKey& key, std::optional<double> most_seconds) {
  JobState& job = farm_.jobs.at(id);
  const Assignment& assignment = job.assignments.at(key);
  const Pace& pace = assignment.pace;
  for (const wire::BatchId number : job.leasable) {
    const bool is_oldest = number == job.batches.begin()->first;
    if (!is_oldest && duplicate(id, key, {true, number - 1})) return true;
    BatchState& batch = job.batches.at(number);
    for (const auto& [item, suspect] : batch.suspects) {
      if (batch.out.contains(item) || !may_try(farm_, job, suspect, key)) continue;
      grant(key, {id, number, {item, item + 1}});
      return true;
    }
    if (batch.backlog.size() == 0) continue;
    double share = share_of(job, pace);
    const double least = std::min(least_seconds(job, batch, pace), most_seconds.value_or(1));
    // The last few items go to whichever device is free first, not into a queue. But a device that
    // has other jobs may never be free.
    const DeviceState& device = farm_.devices.at(key);
    const bool is_busy = !has_free_slot(device, job, assignment) &&
                         std::all_of(device.leases.begin(), device.leases.end(),
                                     [id](const auto& entry) { return entry.second.job == id; });
    if (is_busy &&
        share < std::max(static_cast<double>(pace.smallest()), pace.rate() * least / 2)) {
      return false;
    }
    if (most_seconds) share = std::min(share, pace.rate() * *most_seconds);

    const auto audit = begin_audit(job, key);
    const Range range = batch.backlog.take(
        std::min({pace.lease_size(share, least), batch.largest_range, audit.value_or(UINT64_MAX)}));
    job.recount(number);
    grant(key, {id, number, range, 0, audit.has_value()});
    return true;
  }
  return duplicate(id, key, {true});
}

bool Lessor::duplicate(wire::JobId id, const DeviceKey& key, const StragglerSearch& search) {
  const JobState& job = farm_.jobs.at(id);
  const auto found = may_duplicate(job) ? find_straggler(farm_, id, key, search) : std::nullopt;
  if (!found) return false;
  const auto [batch, range] = *found;
  // A copy that only speeds up a round's end is no news.
  if (search.only_stuck) {
    note_reassignment(job.batches.at(batch).out.at(range.begin)[0].first, id, range);
  }
  grant(key, {id, batch, range});
  return true;
}

void Lessor::record(const DeviceKey& key, wire::LeaseId id, LeaseState lease) {
  Assignment& assignment = farm_.jobs.at(lease.job).assignments.at(key);
  lease.expected_seconds = assignment.pace.seconds_for(lease.range.size());
  assignment.seconds_used += lease.expected_seconds;
  assignment.last_leased = farm_.now;

  lease.per_core = assignment.per_core;
  lease.began = farm_.now;
  lease.urgent = farm_.jobs.at(lease.job).is_urgent();
  farm_.devices.at(key).leases[id] = lease;
  if (!lease.spare) batch_of(lease).out[lease.range.begin].emplace_back(key, id);
}

void Lessor::grant(const DeviceKey& key, LeaseState lease) {
  // A worker may have claimed any number.
  while (farm_.devices.at(key).leases.contains(++last_lease_)) {
  }
  const wire::LeaseId id = last_lease_;
  record(key, id, lease);
  BatchState& batch = batch_of(lease);
  if (!batch.payload.empty() && batch.workers_with_payload.insert(key.first).second) {
    actions_.emplace_back(
        action::Send{key.first, wire::OpenBatch{lease.job, lease.batch, batch.payload}});
  }
  wire::Lease order{lease.job, lease.batch, id, key.second, lease.range};
  if (!batch.inputs.empty()) {
    const std::string* first = &batch.inputs[lease.range.begin];
    order.inputs.assign(first, first + lease.range.size());
  }
  actions_.emplace_back(action::Send{key.first, std::move(order)});
}

std::optional<LeaseState> Lessor::end(const DeviceKey& key, wire::LeaseId id) {
  const auto found = farm_.devices.find(key);
  if (found == farm_.devices.end() || !found->second.leases.contains(id)) return std::nullopt;
  DeviceState& device = found->second;
  const bool was_running = device.running() == &device.leases.at(id);
  const LeaseState lease = device.leases.extract(id).mapped();

  const double seconds = was_running || lease.per_core ? in_seconds(farm_.now - lease.began) : 0;
  farm_.jobs.at(lease.job).assignments.at(key).seconds_used += seconds - lease.expected_seconds;
  for (auto& [number, queued] : device.leases) {
    if (was_running && !queued.per_core) queued.began = farm_.now;
  }
  if (!lease.spare) {
    auto& out = batch_of(lease).out;
    const auto holders = out.find(lease.range.begin);
    std::erase(holders->second, BatchState::Holder{key, id});
    if (holders->second.empty()) out.erase(holders);
  }
  return lease;
}

bool Lessor::is_stranded(const LeaseState& ended) const {
  if (ended.spare) return false;
  const BatchState& batch = farm_.jobs.at(ended.job).batches.at(ended.batch);
  return !batch.out.contains(ended.range.begin) && !batch.suspects.contains(ended.range.begin);
}

void Lessor::take_back(const DeviceKey& key, wire::LeaseId id) {
  const auto lease = end(key, id);
  if (!lease || !is_stranded(*lease)) return;
  batch_of(*lease).backlog.give_back(lease->range);
  farm_.jobs.at(lease->job).recount(lease->batch);
  note_reassignment(key, lease->job, lease->range);
}

void Lessor::note_reassignment(const DeviceKey& from, wire::JobId job, Range range) {
  farm_.jobs.at(job).reassigned[farm_.devices.at(from).name.first] += range.size();
}

void Lessor::take_back_all(const DeviceKey& key, std::optional<wire::JobId> job) {
  const auto leases = farm_.devices.at(key).leases;
  for (const auto& [id, lease] : leases) {
    if (job.value_or(lease.job) == lease.job) take_back(key, id);
  }
}

bool Lessor::revoke_twins(const LeaseState& done) {
  const auto twins = batch_of(done).out.extract(done.range.begin);
  if (twins.empty()) return false;
  for (const auto& [key, id] : twins.mapped()) {
    farm_.devices.at(key).leases.at(id).spare = true;
    actions_.emplace_back(action::Send{key.first, wire::Revoke{done.job, id, key.second}});
  }
  return true;
}

BatchState& Lessor::batch_of(const LeaseState& lease) {
  return farm_.jobs.at(lease.job).batches.at(lease.batch);
}

}  // namespace dicemill
