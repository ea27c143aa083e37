#include "broker/farm_state.hpp"

#include <algorithm>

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

const wire::AddVariant* JobState::variant_for(const std::vector<std::string>& tags) const {
  const wire::AddVariant* best = nullptr;
  for (const auto& variant : variants) {
    if (!wire::meets(tags, variant.needs)) continue;
    if (best == nullptr || variant.needs.size() > best->needs.size()) best = &variant;
  }
  return best;
}

bool FarmState::may_run(const JobState& job, const DeviceState& device,
                        const Assignment& assignment) const {
  return assignment.stage == Assignment::Stage::ready && assignment.aside_until <= now &&
         device.is_lent() && !distrusts(job, device);
}

}  // namespace dicemill
