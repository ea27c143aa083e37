#include "broker/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace dicemill {
namespace {

using Stage = Assignment::Stage;

// One lease runs while the next waits beside it.
constexpr std::size_t leases_per_device = 2;

const wire::AddVariant* best_variant(const JobState& job, const std::vector<std::string>& tags) {
  const auto has = [&](const std::string& need) {
    return std::find(tags.begin(), tags.end(), need) != tags.end();
  };
  const wire::AddVariant* best = nullptr;
  for (const auto& variant : job.variants) {
    if (!std::all_of(variant.needs.begin(), variant.needs.end(), has)) continue;
    if (best == nullptr || variant.needs.size() > best->needs.size()) best = &variant;
  }
  return best;
}

// Half of what the device would do of the job's unleased items if all devices ended together. So
// leases shrink toward the end, unless the device is alone.
double share_of(const JobState& job, const Pace& pace) {
  double total_rate = 0;
  std::size_t devices = 0;
  for (const auto& [key, assignment] : job.assignments) {
    if (assignment.stage == Stage::refused) continue;
    total_rate += assignment.pace.rate();
    ++devices;
  }
  if (devices == 1) return std::numeric_limits<double>::infinity();
  if (total_rate == 0) return 0;
  double items = 0;
  for (const auto& [id, batch] : job.batches) items += static_cast<double>(batch.backlog.size());
  return items * pace.rate() / total_rate / 2;
}

auto oldest_with_work(JobState& job) {
  return std::find_if(job.batches.begin(), job.batches.end(),
                      [](const auto& entry) { return entry.second.backlog.size() > 0; });
}

}  // namespace

// Submitters.

void Dispatcher::open_job(const PeerId& submitter, const wire::OpenJob& opening, TimePoint now) {
  if (find_job(submitter, opening.job)) return;
  farm_.jobs[++last_job_] = {submitter, opening.job, opening.name, now};
  actions_.emplace_back(action::Publish{{.event = "open", .name = opening.name}});
}

void Dispatcher::add_variant(const PeerId& submitter, wire::AddVariant variant) {
  const auto id = find_job(submitter, variant.job);
  if (!id) return;
  actions_.emplace_back(action::KeepFiles{*id, submitter, variant.job, variant.files});
  farm_.jobs.at(*id).variants.push_back(std::move(variant));
  assign_all(*id);
}

void Dispatcher::submit(const PeerId& submitter, wire::Submit batch) {
  const auto id = find_job(submitter, batch.job);
  Backlog backlog(batch.items, batch.done);
  const std::uint64_t items = backlog.size();
  if (!id || items == 0) return;
  JobState& job = farm_.jobs.at(*id);
  job.batches.emplace(batch.batch, BatchState{std::move(batch.payload), batch.largest_range,
                                              std::move(backlog), items});
  if (!std::exchange(job.started, true)) assign_all(*id);
  fill_all();
}

void Dispatcher::credit(const PeerId& submitter, const wire::ResultsTaken& taken) {
  const auto id = find_job(submitter, taken.job);
  if (!id) return;
  JobState& job = farm_.jobs.at(*id);
  const bool was_backed_up = job.is_backed_up();
  job.untaken_weight -= std::min(job.untaken_weight, taken.weight);
  if (was_backed_up) fill_all();
}

void Dispatcher::close_job(const PeerId& submitter, const wire::CloseJob& closing) {
  if (const auto id = find_job(submitter, closing.job)) drop_job(*id, "");
}

void Dispatcher::orphan_jobs(const PeerId& submitter) {
  for (auto& [id, job] : farm_.jobs) job.orphaned = job.orphaned || job.submitter == submitter;
}

void Dispatcher::remove_submitter(const PeerId& submitter, const std::string& why) {
  orphan_jobs(submitter);
  for (auto next = farm_.jobs.begin(); next != farm_.jobs.end();) {
    const auto job = next++;
    if (job->second.submitter == submitter) drop_job(wire::JobId{job->first}, why);
  }
}

void Dispatcher::drop_job(wire::JobId id, const std::string& why) {
  const JobState& job = farm_.jobs.at(id);
  std::set<PeerId> workers;
  for (const auto& [key, assignment] : job.assignments) {
    std::erase_if(farm_.devices.at(key).leases,
                  [id](const auto& lease) { return lease.second.job == id; });
    workers.insert(key.first);
  }
  for (const PeerId& worker : workers) send(worker, wire::CloseJob{id});
  actions_.emplace_back(action::ReleaseFiles{id});
  actions_.emplace_back(action::Publish{{.event = "close", .name = job.name, .detail = why}});
  farm_.jobs.erase(id);
  fill_all();
}

// Workers.

void Dispatcher::add_device(const PeerId& worker, wire::AddDevice device) {
  const DeviceKey key{worker, device.device};
  if (!farm_.devices.emplace(key, DeviceState{std::move(device)}).second) return;
  for (const auto& [id, job] : farm_.jobs) assign(id, key);
}

void Dispatcher::loaded(const PeerId& worker, const wire::JobLoaded& report) {
  const DeviceKey key{worker, report.device};
  Assignment* assignment = find_assignment(report.job, key);
  if (assignment == nullptr || assignment->stage != Stage::loading) return;
  assignment->stage = Stage::ready;
  fill(key, leases_per_device);
}

void Dispatcher::refused(const PeerId& worker, const wire::JobRefused& report) {
  const DeviceKey key{worker, report.device};
  Assignment* assignment = find_assignment(report.job, key);
  if (assignment == nullptr || assignment->stage == Stage::refused) return;
  assignment->stage = Stage::refused;
  std::erase_if(farm_.devices.at(key).leases, [&](const auto& entry) {
    const LeaseState& lease = entry.second;
    if (lease.job == report.job) backlog_of(lease).give_back(lease.piece);
    return lease.job == report.job;
  });
  const JobState& job = farm_.jobs.at(report.job);
  send(job.submitter,
       wire::DeviceRefused{job.submitted_as, name_of(worker), report.device, report.reason});
  fill_all();
}

void Dispatcher::finished(const PeerId& worker, wire::LeaseDone report) {
  const DeviceKey key{worker, report.device};
  const auto lease = end_lease(key, report.lease);
  if (!lease) return;
  const Range range = lease->piece.range;
  JobState& job = farm_.jobs.at(lease->job);
  job.assignments.at(key).pace.record(range.size(), report.seconds);
  job.items_done += range.size();
  job.untaken_weight += wire::weight(report.result);
  farm_.devices.at(key).items_done += range.size();
  send(job.submitter, wire::Result{job.submitted_as, lease->batch, range, std::move(report.result),
                                   name_of(worker), report.device, report.seconds});

  BatchState& batch = job.batches.at(lease->batch);
  batch.items_left -= range.size();
  if (batch.items_left == 0) {
    for (const PeerId& holder : batch.holders) {
      send(holder, wire::CloseBatch{lease->job, lease->batch});
    }
    job.batches.erase(lease->batch);
  }
  fill(key, leases_per_device);
}

void Dispatcher::returned(const PeerId& worker, const wire::LeaseReturned& report) {
  const auto lease = end_lease({worker, report.device}, report.lease);
  if (!lease) return;
  backlog_of(*lease).give_back(lease->piece);
  fill_all();
}

void Dispatcher::crashed(const PeerId& worker, const wire::LeaseCrashed& report) {
  const auto lease = end_lease({worker, report.device}, report.lease);
  if (!lease) return;
  actions_.emplace_back(
      action::Publish{{.event = "crash", .name = name_of(worker), .detail = report.cause}});
  if (backlog_of(*lease).suspect(lease->piece)) return fill_all();
  const JobState& job = farm_.jobs.at(lease->job);
  const std::uint64_t item = lease->piece.range.begin;
  send(job.submitter, wire::ItemFailed{job.submitted_as, lease->batch, item, name_of(worker),
                                       report.device, report.cause});
  drop_job(lease->job, fmt::format("item {} keeps killing executors", item));
}

void Dispatcher::remove_worker(const PeerId& worker, const std::string& why) {
  std::set<wire::JobId> affected;
  auto device = farm_.devices.lower_bound({worker, ""});
  while (device != farm_.devices.end() && device->first.first == worker) {
    for (const auto& [id, lease] : device->second.leases) {
      backlog_of(lease).give_back(lease.piece);
      affected.insert(lease.job);
    }
    for (auto& [id, job] : farm_.jobs) job.assignments.erase(device->first);
    device = farm_.devices.erase(device);
  }
  for (auto& [id, job] : farm_.jobs) {
    for (auto& [number, batch] : job.batches) batch.holders.erase(worker);
    if (!affected.contains(id)) continue;
    send(job.submitter,
         wire::Notice{job.submitted_as, fmt::format("lost worker {} ({}); its work goes to others",
                                                    name_of(worker), why)});
  }
  fill_all();
}

// Handing out work.

void Dispatcher::assign(wire::JobId id, const DeviceKey& key) {
  JobState& job = farm_.jobs.at(id);
  if (!job.started || job.orphaned || job.assignments.contains(key)) return;
  const wire::AddDevice& device = farm_.devices.at(key).description;
  const wire::AddVariant* variant = best_variant(job, device.tags);
  if (variant == nullptr) return;
  job.assignments[key].pace = Pace(device.threads);
  send(key.first, wire::LoadJob{id, key.second, variant->files});
}

void Dispatcher::assign_all(wire::JobId id) {
  for (const auto& [key, device] : farm_.devices) assign(id, key);
}

void Dispatcher::fill(const DeviceKey& key, std::size_t depth) {
  DeviceState& device = farm_.devices.at(key);
  while (device.leases.size() < depth && lease(key, device)) {
  }
}

// No device gets a second lease while another has none.
void Dispatcher::fill_all() {
  for (std::size_t depth = 1; depth <= leases_per_device; ++depth) {
    for (const auto& [key, device] : farm_.devices) fill(key, depth);
  }
}

bool Dispatcher::lease(const DeviceKey& key, DeviceState& device) {
  // Jobs take turns on each device; their leases last about as long.
  wire::JobId id = 0;
  Assignment* turn = nullptr;
  for (auto& [candidate, job] : farm_.jobs) {
    Assignment* assignment = find_assignment(candidate, key);
    const bool can_run = assignment != nullptr && assignment->stage == Stage::ready &&
                         !job.orphaned && !job.is_backed_up() &&
                         oldest_with_work(job) != job.batches.end();
    if (can_run && (turn == nullptr || assignment->last_lease < turn->last_lease)) {
      id = candidate;
      turn = assignment;
    }
  }
  if (turn == nullptr) return false;

  JobState& job = farm_.jobs.at(id);
  const double share = share_of(job, turn->pace);
  // The last few items go to whichever device is free first, not into a queue.
  if (!device.leases.empty() && share < static_cast<double>(turn->pace.smallest())) return false;

  auto& [batch_id, batch] = *oldest_with_work(job);
  const Piece piece =
      batch.backlog.take(std::min(turn->pace.lease_size(share), batch.largest_range));
  if (batch.holders.insert(key.first).second) {
    send(key.first, wire::OpenBatch{id, batch_id, batch.payload});
  }
  turn->last_lease = ++last_lease_;
  device.leases[last_lease_] = {id, batch_id, piece};
  send(key.first, wire::Lease{id, batch_id, last_lease_, key.second, piece.range});
  return true;
}

// Looking things up.

std::optional<wire::JobId> Dispatcher::find_job(const PeerId& submitter,
                                                wire::JobId submitted_as) const {
  for (const auto& [id, job] : farm_.jobs) {
    if (job.submitted_as == submitted_as && job.submitter == submitter) return id;
  }
  return std::nullopt;
}

Assignment* Dispatcher::find_assignment(wire::JobId job, const DeviceKey& key) {
  const auto state = farm_.jobs.find(job);
  if (state == farm_.jobs.end()) return nullptr;
  const auto assignment = state->second.assignments.find(key);
  return assignment == state->second.assignments.end() ? nullptr : &assignment->second;
}

std::optional<LeaseState> Dispatcher::end_lease(const DeviceKey& key, wire::LeaseId lease) {
  const auto device = farm_.devices.find(key);
  if (device == farm_.devices.end()) return std::nullopt;
  const auto held = device->second.leases.extract(lease);
  if (held.empty()) return std::nullopt;
  return held.mapped();
}

Backlog& Dispatcher::backlog_of(const LeaseState& lease) {
  return farm_.jobs.at(lease.job).batches.at(lease.batch).backlog;
}

const std::string& Dispatcher::name_of(const PeerId& worker) const {
  return farm_.peers.at(worker).hello.name;
}

void Dispatcher::send(const PeerId& peer, wire::Message message) {
  actions_.emplace_back(action::Send{peer, std::move(message)});
}

}  // namespace dicemill
