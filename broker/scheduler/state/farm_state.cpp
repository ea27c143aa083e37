#include "broker/scheduler/state/farm_state.hpp"

namespace dicemill {

const wire::AddVariant* JobState::variant_for(const DeviceState& device) const {
  const wire::AddVariant* best = nullptr;
  for (const auto& variant : variants) {
    if (!wire::meets(device.description.tags, variant.needs)) continue;
    if (best == nullptr || variant.needs.size() > best->needs.size()) best = &variant;
  }
  return best;
}

JobState* FarmState::find_job(const PeerId& submitter, wire::JobId number) {
  for (auto& [id, job] : jobs) {
    if (job.submitter.job == number && job.submitter.peer == submitter) return &job;
  }
  return nullptr;
}

DeviceState* FarmState::find_device(const PeerId& worker, const std::string& device) {
  const auto found = devices.find({worker, device});
  return found == devices.end() ? nullptr : &found->second;
}

std::vector<Instance> FarmState::list_holders() const {
  std::vector<Instance> all;
  all.reserve(holders.size());
  for (const auto& [instance, time_left] : holders) all.push_back(instance);
  return all;
}

bool FarmState::understands(const JobState& job, const DeviceState& device) const {
  const std::vector<std::string>& tags = device.description.tags;
  return is_same_series(peers.at(device.key.worker).hello.version, job.submitter.version) ||
         !(wire::meets(tags, {"cpu"}) || wire::meets(tags, {"opencl"}));
}

bool FarmState::may_run(const JobState& job, const Assignment& assignment) const {
  return assignment.stage == Assignment::Stage::ready && !assignment.is_set_aside(now) &&
         assignment.device().is_lent() && !distrusts(job, assignment.device());
}

}  // namespace dicemill
