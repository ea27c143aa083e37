#include "broker/scheduler/farm_state.hpp"

#include <algorithm>
#include <utility>

namespace dicemill {

std::uint64_t DeviceState::count_leases(bool per_core, bool urgent) const {
  return static_cast<std::uint64_t>(
      std::count_if(leases.begin(), leases.end(), [&](const auto& entry) {
        return entry.second.per_core == per_core && entry.second.urgent == urgent;
      }));
}

const LeaseState* DeviceState::running() const {
  for (const auto& [id, lease] : leases) {
    if (!lease.per_core) return &lease;
  }
  return nullptr;
}

void Assignment::set_threads(std::uint64_t threads) {
  // A worker's word must not make us hand out leases without end.
  constexpr std::uint64_t most_slots = 1024;
  slots = per_core ? std::min(threads, most_slots) : 1;
  pace.set_threads(per_core ? std::min<std::uint64_t>(threads, 1) : threads);
}

void Capacity::count(Assignment& assignment, TimePoint now) {
  remove(assignment);
  top_rate = std::max(top_rate, assignment.pace.rate());
  if (assignment.aside_until > now || !assignment.pace.has_threads()) return;
  rate += assignment.counted_rate = assignment.rate();
  slots += assignment.counted_slots = assignment.slots;
}

void Capacity::remove(Assignment& assignment) {
  rate -= std::exchange(assignment.counted_rate, 0);
  slots -= std::exchange(assignment.counted_slots, 0);
}

void JobState::recount(wire::BatchId batch) {
  BatchState& state = batches.at(batch);
  unleased += state.backlog.size() - std::exchange(state.counted_backlog, state.backlog.size());
  if (state.backlog.size() > 0 || !state.suspects.empty()) {
    leasable.insert(batch);
  } else {
    leasable.erase(batch);
  }
}

void JobState::erase_batch(wire::BatchId batch) {
  unleased -= batches.extract(batch).mapped().counted_backlog;
  leasable.erase(batch);
}

const wire::AddVariant* JobState::variant_for(const std::vector<std::string>& tags) const {
  const wire::AddVariant* best = nullptr;
  for (const auto& variant : variants) {
    if (!wire::meets(tags, variant.needs)) continue;
    if (best == nullptr || variant.needs.size() > best->needs.size()) best = &variant;
  }
  return best;
}

std::vector<Instance> FarmState::list_holders() const {
  std::vector<Instance> all;
  all.reserve(holders.size());
  for (const auto& [instance, patience] : holders) all.push_back(instance);
  return all;
}

bool FarmState::may_run(const JobState& job, const DeviceState& device,
                        const Assignment& assignment) const {
  return assignment.stage == Assignment::Stage::ready && assignment.aside_until <= now &&
         device.is_lent() && !distrusts(job, device);
}

}  // namespace dicemill
