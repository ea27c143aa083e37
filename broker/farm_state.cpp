#include "broker/farm_state.hpp"

#include <algorithm>

namespace dicemill {
namespace {

using Stage = Assignment::Stage;

wire::DeviceStatus describe_device(const FarmState& farm, const DeviceKey& key,
                                   const DeviceState& device) {
  const wire::AddDevice& about = device.description;
  wire::DeviceStatus status{about.device, about.name, about.tags, about.threads, "idle"};
  status.items_done = device.items_done;
  if (!device.leases.empty()) {
    const JobState& job = farm.jobs.at(device.leases.begin()->second.job);
    status.state = "working";
    status.job = job.name;
    status.rate = job.assignments.at(key).pace.rate();
    return status;
  }
  for (const auto& [id, job] : farm.jobs) {
    const auto assignment = job.assignments.find(key);
    if (assignment == job.assignments.end() || assignment->second.stage != Stage::loading) continue;
    status.state = "loading";
    status.job = job.name;
  }
  return status;
}

std::string describe_needs(const JobState& job) {
  std::string text;
  for (const auto& variant : job.variants) {
    if (!text.empty()) text += ", or ";
    for (const auto& need : variant.needs) text += (&need == &variant.needs[0] ? "" : " + ") + need;
  }
  return text;
}

std::string why_waiting(const FarmState& farm, const JobState& job) {
  const auto any_is = [&](Stage stage) {
    return std::any_of(job.assignments.begin(), job.assignments.end(),
                       [&](const auto& entry) { return entry.second.stage == stage; });
  };
  if (job.orphaned) return "its submitter is gone";
  if (farm.devices.empty()) return "the farm has no workers";
  if (job.batches.empty() || job.variants.empty()) return "its submitter is preparing work";
  if (job.is_backed_up()) return "its submitter has not taken its results yet";
  if (any_is(Stage::ready)) return "its devices are busy with other jobs";
  if (any_is(Stage::loading)) return "devices are loading it";
  if (any_is(Stage::refused)) return "every device that fits it has refused it";
  return "no device fits it: it needs " + describe_needs(job);
}

wire::JobStatus describe_job(const FarmState& farm, wire::JobId id, const JobState& job,
                             TimePoint now) {
  wire::JobStatus status{.id = id,
                         .name = job.name,
                         .seconds = in_seconds(now - job.opened),
                         .items_done = job.items_done};
  for (const auto& [number, batch] : job.batches) status.items_left += batch.items_left;
  for (const auto& [key, assignment] : job.assignments) {
    const auto& leases = farm.devices.at(key).leases;
    if (leases.empty() || leases.begin()->second.job != id) continue;
    ++status.devices;
    status.rate += assignment.pace.rate();
  }
  const bool running = status.devices > 0 && !job.orphaned;
  status.state = running ? "running" : "waiting";
  if (!running) status.reason = why_waiting(farm, job);
  return status;
}

}  // namespace

wire::Snapshot describe_farm(const FarmState& farm, TimePoint now) {
  wire::Snapshot snapshot{.version = DICEMILL_VERSION};
  for (const auto& [id, peer] : farm.peers) {
    if (peer.hello.role != Role::worker) continue;
    wire::WorkerStatus worker{peer.hello.name, "idle", peer.hello.dedicated, peer.load,
                              in_seconds(now - peer.heard)};
    for (auto device = farm.devices.lower_bound({id, ""});
         device != farm.devices.end() && device->first.first == id; ++device) {
      worker.devices.push_back(describe_device(farm, device->first, device->second));
      const std::string& state = worker.devices.back().state;
      if (state == "working" || worker.state == "idle") worker.state = state;
    }
    snapshot.workers.push_back(std::move(worker));
  }
  std::sort(snapshot.workers.begin(), snapshot.workers.end(),
            [](const auto& left, const auto& right) { return left.name < right.name; });
  for (const auto& [id, job] : farm.jobs) snapshot.jobs.push_back(describe_job(farm, id, job, now));
  return snapshot;
}

}  // namespace dicemill
