#include "broker/farm_state.hpp"

#include <algorithm>

namespace dicemill {

const wire::AddVariant* JobState::variant_for(const std::vector<std::string>& tags) const {
  const auto has = [&](const std::string& need) {
    return std::find(tags.begin(), tags.end(), need) != tags.end();
  };
  const wire::AddVariant* best = nullptr;
  for (const auto& variant : variants) {
    if (!std::all_of(variant.needs.begin(), variant.needs.end(), has)) continue;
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
