#include "broker/telemetry/farm_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "broker/scheduler/overdue.hpp"
#include "common/protocol/host.hpp"

namespace dicemill {
namespace {

constexpr const char* found_wrong = "it returned a wrong result";

// Why the broker keeps this job from a device; empty if it does not.
std::string why_aside(const FarmState& farm, const JobState& job, const DeviceState& device) {
  if (farm.distrusts(job, device)) return found_wrong;
  const Assignment* assignment = job.assignments.find(device);
  const bool is_aside = assignment != nullptr && assignment->is_set_aside(farm.now);
  return is_aside ? assignment->failures.why_set_aside : "";
}

std::string version_gap(const FarmState& farm, const JobState& job, const DeviceState& device) {
  return describe_version_gap("the worker " + device.worker_name(),
                              farm.peers.at(device.key.worker).hello.version, "the job's submitter",
                              job.submitter.version);
}

void explain_idleness(const FarmState& farm, const DeviceState& device,
                      wire::DeviceStatus& status) {
  status.state = "idle";
  std::string reason = farm.jobs.empty() ? "the farm has no jobs" : "no job fits it";
  for (const auto& [id, job] : farm.jobs) {
    const Assignment* assignment = job.assignments.find(device);
    if (std::string why = why_aside(farm, job, device); !why.empty()) {
      status.state = "set_aside";
      status.job = job.name;
      reason = std::move(why);
    } else if (assignment == nullptr) {
      if (status.state == "idle" && !farm.understands(job, device))
        reason = version_gap(farm, job, device);
    } else if (assignment->stage == Assignment::Stage::loading) {
      status.state = "loading";
      status.job = job.name;
      return;
    } else if (status.state == "idle") {
      reason = "its jobs have no work to hand out";
    }
  }
  status.reason = std::move(reason);
}

wire::DeviceStatus describe_device(const FarmState& farm, const DeviceState& device) {
  const wire::AddDevice& about = device.description;
  wire::DeviceStatus status{about.device, about.name, about.tags, about.threads};
  status.items_done = device.items_done;
  status.threads_lent = device.availability.threads;
  status.reason = device.availability.reason;
  if (!device.is_lent()) {
    const std::string& state = device.availability.state;
    status.state = state == "held" ? "paused" : state;
  } else if (const auto until = farm.distrusted_until.find(device.name);
             until != farm.distrusted_until.end()) {
    status.state = "set_aside";
    status.reason = fmt::format("{}; it is tried again in {:.0f}s", found_wrong,
                                in_seconds(until->second - farm.now));
  } else if (device.leases.empty()) {
    explain_idleness(farm, device, status);
  } else {
    const JobState& job = farm.jobs.at(device.leases.begin()->second.job);
    status.state = "working";
    status.job = job.name;
    status.rate = job.assignments.all().at(device.key).rate();
  }
  return status;
}

// A worker shows the state of the device that ranks highest.
int rank_of(const std::string& state) {
  if (state == "working") return 3;
  if (state == "loading") return 2;
  return state == "idle" ? 0 : 1;
}

wire::WorkerStatus describe_worker(const FarmState& farm, const PeerId& id, TimePoint now) {
  const PeerState& peer = farm.peers.at(id);
  wire::WorkerStatus worker{peer.hello.name, "idle", peer.hello.dedicated, peer.heartbeat.load,
                            std::max(in_seconds(now - peer.heard - farm.heartbeat_slack), 0.0)};
  // Enough of a hash to tell machines apart.
  worker.machine = peer.hello.host.substr(0, 16);
  worker.host = peer.host;
  worker.version = peer.hello.version;
  if (!peer.address.empty()) worker.host.address = peer.address;
  if (!is_ip_address(worker.host.address)) worker.host.address.clear();
  for (const auto& [key, device] : entries_of(farm.devices, id)) {
    const auto& status = worker.devices.emplace_back(describe_device(farm, device));
    worker.rate += status.rate;
    if (worker.devices.size() > 1 && rank_of(status.state) <= rank_of(worker.state)) continue;
    worker.state = status.state;
    worker.reason = status.reason;
  }
  return worker;
}

std::string describe_needs(const JobState& job) {
  std::string text;
  for (const auto& variant : job.variants) {
    text += fmt::format("{}{}", text.empty() ? "" : ", or ", fmt::join(variant.needs, " + "));
  }
  return text;
}

/// As `cancel` takes them.
std::set<std::string> overdue_jobs_of(const FarmState& farm, const std::string& person,
                                      const DeviceState& device) {
  std::set<std::string> ids;
  for (const auto& [id, lease] : device.leases) {
    const SubmitterState& holder = farm.jobs.at(lease.job).submitter;
    if (lease.overdue && holder.person == person)
      ids.insert(holder.kept_job.empty() ? std::to_string(lease.job) : holder.kept_job);
  }
  return ids;
}

std::string why_waiting(const FarmState& farm, const JobState& job) {
  if (job.submitter.is_disconnected) return "its submitter is gone";
  if (job.halt) return "its submitter has halted it";
  if (!job.recovery.missing_batches.empty()) return "it is preparing its next work";
  if (!job.recovery.awaited_workers.empty())
    return "a worker that may still have some of its items is away";
  if (farm.devices.empty()) return "the farm has no workers";
  if (job.batches.empty() || job.variants.empty()) return "it is preparing its next work";
  if (job.is_backed_up()) return "its submitter has not taken its results yet";
  if (job.batches.unleased() == 0 && !job.recovery.reserved.empty())
    return "a worker that has its last items is away";
  if (auto why = why_withheld(farm, job)) return std::move(*why);
  if (job.assignments.all().empty())
    return why_left_out(farm, job).value_or("no device fits it: it needs " + describe_needs(job));
  for (const auto& [key, assignment] : job.assignments.all()) {
    const DeviceState& device = assignment.device();
    // An executor loads a job only between two ranges.
    if (assignment.stage == Assignment::Stage::loading && !device.leases.empty())
      return "its devices are busy with other jobs";
    if (!farm.may_run(job, assignment)) continue;
    if (taken_places(farm, job, assignment).shut_it_out())
      return fmt::format("the same person's jobs {} hold up its devices; cancel any that hang",
                         fmt::join(overdue_jobs_of(farm, job.submitter.person, device), ", "));
    if (job.batches.leasable().empty() && job.runs_once())
      return "its last items are with a worker that has paused";
    return device.leases.empty() ? "its last items wait for a device on which they have not crashed"
                                 : "its devices are busy with other jobs";
  }
  return "devices are loading it";
}

wire::JobStatus describe_job(const FarmState& farm, wire::JobId id, const JobState& job,
                             TimePoint now) {
  wire::JobStatus status{.id = id,
                         .name = job.name,
                         .seconds = in_seconds(now - job.opened),
                         .items_done = job.progress.items_done,
                         .items_repeated = job.progress.items_repeated,
                         .outlook = job.progress.outlook,
                         .person = job.submitter.person,
                         .version = job.submitter.version,
                         .kept_job = job.submitter.kept_job};
  for (const auto& [number, batch] : job.batches) status.items_left += batch.items_left;
  for (const auto& [key, assignment] : job.assignments.all()) {
    const DeviceState& device = assignment.device();
    const auto runs = [&](const auto& entry) {
      return entry.second.job == id && device.leases.has_begun(entry.second);
    };
    if (!device.is_lent() || std::none_of(device.leases.begin(), device.leases.end(), runs))
      continue;
    ++status.devices;
    status.rate += assignment.rate();
  }
  const bool running = status.devices > 0 && !job.submitter.is_disconnected;
  status.state = running ? "running" : "waiting";
  if (!running) status.reason = why_waiting(farm, job);
  return status;
}

}  // namespace

std::string describe_reassignment(const std::map<std::string, std::uint64_t>& taken) {
  std::uint64_t items = 0;
  for (const auto& [worker, count] : taken) items += count;
  const std::size_t others = taken.size() - 1;
  return fmt::format(
      "{} item{} from {}{}", items, items == 1 ? "" : "s", taken.begin()->first,
      others == 0 ? "" : fmt::format(" and {} more worker{}", others, others == 1 ? "" : "s"));
}

std::optional<std::string> why_withheld(const FarmState& farm, const JobState& job) {
  std::string example;
  std::size_t count = 0;
  for (const auto& [key, device] : farm.devices) {
    if (job.variant_for(device) == nullptr || !farm.understands(job, device)) continue;
    const std::string why = why_aside(farm, job, device);
    if (why.empty() && device.is_lent()) return std::nullopt;
    if (++count > 1) continue;
    example = fmt::format("{} on {} is {}: {}", key.device, device.worker_name(),
                          why.empty() ? "not lent" : "set aside",
                          why.empty() ? device.availability.reason : why);
  }
  if (count == 0) return std::nullopt;
  if (count == 1) return example;
  return fmt::format("none of the {} devices that fit it is free; {}", count, example);
}

std::optional<std::string> why_left_out(const FarmState& farm, const JobState& job) {
  const DeviceState* first = nullptr;
  std::set<std::string_view> workers;
  for (const auto& [key, device] : farm.devices) {
    if (farm.understands(job, device) || job.variant_for(device) == nullptr) continue;
    if (first == nullptr) first = &device;
    workers.insert(device.worker_name());
  }
  if (first == nullptr) return std::nullopt;
  return fmt::format("{} of another version can take none of this job: {}",
                     workers.size() == 1 ? "a worker" : fmt::format("{} workers", workers.size()),
                     version_gap(farm, job, *first));
}

wire::Snapshot describe_farm(const FarmState& farm, TimePoint now) {
  wire::Snapshot snapshot{.version = DICEMILL_VERSION, .sampler = farm.service_status};
  for (const auto& [id, peer] : farm.peers) {
    if (peer.hello.role == Role::worker) snapshot.workers.push_back(describe_worker(farm, id, now));
  }
  std::sort(snapshot.workers.begin(), snapshot.workers.end(),
            [](const auto& left, const auto& right) { return left.name < right.name; });
  for (const auto& [id, job] : farm.jobs) snapshot.jobs.push_back(describe_job(farm, id, job, now));
  return snapshot;
}

}  // namespace dicemill
