#include "broker/scheduler/blame.hpp"

#include <algorithm>

namespace dicemill {
namespace {

constexpr int crashes_to_set_aside = 3;

// A host that fails everything may be the only one for a while, as just after the broker's restart.
// The wait is longer if the job is known to run elsewhere.
bool may_get_a_better_host(const FarmState& farm, const JobState& job) {
  using namespace std::chrono_literals;
  return !farm.is_private && farm.now - job.last_progress < (job.items_done > 0 ? 10min : 8s);
}

bool is_sound(const FarmState& farm, const JobState& job, const DeviceKey& key,
              const Assignment& assignment) {
  return assignment.stage != Assignment::Stage::refused && assignment.aside_until <= farm.now &&
         assignment.crashes_in_a_row < crashes_to_set_aside &&
         !farm.distrusts(job, farm.devices.at(key));
}

// Whether a second opinion on the item is to be had. That of a device which is not lent now is
// waited for only if nothing shows that `victim` can run the job at all.
bool has_second_opinion(const FarmState& farm, const JobState& job, const Suspect& suspect,
                        const DeviceKey& victim) {
  const bool is_proven = job.assignments.at(victim).pace.is_known();
  return std::any_of(farm.devices.begin(), farm.devices.end(), [&](const auto& entry) {
    const auto& [key, device] = entry;
    if (suspect.victims.contains(key) || (is_proven && !device.is_lent())) return false;
    const auto assignment = job.assignments.find(key);
    if (assignment != job.assignments.end()) return is_sound(farm, job, key, assignment->second);
    return job.variant_for(device.description.tags) != nullptr && !farm.distrusts(job, device);
  });
}

}  // namespace

bool should_set_aside(const FarmState& farm, const JobState& job, const DeviceKey& key) {
  const Assignment& failing = job.assignments.at(key);
  if (failing.crashes_in_a_row < crashes_to_set_aside) return false;
  if (!failing.pace.is_known()) {
    return may_get_a_better_host(farm, job) ||
           has_second_opinion(farm, job, {.victims = {key}}, key);
  }
  // The search for a bad item also crashes often, so a device that has done some of the job gives
  // way only to one that has too.
  return std::any_of(job.assignments.begin(), job.assignments.end(), [&](const auto& entry) {
    const auto& [other, assignment] = entry;
    return is_sound(farm, job, other, assignment) && assignment.pace.is_known() &&
           farm.devices.at(other).is_lent();
  });
}

bool may_try(const FarmState& farm, const JobState& job, const Suspect& suspect,
             const DeviceKey& key) {
  return !suspect.victims.contains(key) || !has_second_opinion(farm, job, suspect, key);
}

bool is_guilty(const FarmState& farm, const JobState& job, const Suspect& suspect,
               const DeviceKey& key) {
  // Two hosts may go bad at once.
  if (suspect.witnesses.size() > 2 && suspect.witnessed_crashes > job.retries) return true;
  if (has_second_opinion(farm, job, suspect, key)) return false;
  return suspect.witnessed_crashes > job.retries ||
         (suspect.crashes > job.retries && !may_get_a_better_host(farm, job));
}

}  // namespace dicemill
