#include "broker/scheduler/crash_policy.hpp"

#include <algorithm>

namespace dicemill {
namespace {

constexpr int crashes_to_set_aside = 3;

// A host that fails everything may be the only one for a while, as just after the broker's restart.
// The wait is longer if the job is known to run elsewhere.
bool may_get_a_better_host(const FarmState& farm, const JobState& job) {
  using namespace std::chrono_literals;
  return !farm.is_private &&
         farm.now - job.progress.last_result < (job.progress.items_done > 0 ? 10min : 8s);
}

bool is_healthy(const FarmState& farm, const JobState& job, const Assignment& assignment) {
  return assignment.stage != Assignment::Stage::refused && !assignment.is_set_aside(farm.now) &&
         assignment.failures.crashes_in_a_row < crashes_to_set_aside &&
         !farm.distrusts(job, assignment.device());
}

// Whether a device other than those that have `tried` could run the item. One that is not lent now
// is worth waiting for only if the `crashed` device has never finished any of the job.
bool has_untried_device(const FarmState& farm, const JobState& job,
                        const std::set<DeviceKey>& tried, const Assignment& crashed) {
  const bool is_proven = crashed.speed().is_known();
  return std::any_of(farm.devices.begin(), farm.devices.end(), [&](const auto& entry) {
    const auto& [key, device] = entry;
    if (tried.contains(key) || (is_proven && !device.is_lent())) return false;
    if (const Assignment* other = job.assignments.find(device))
      return is_healthy(farm, job, *other);
    return job.variant_for(device) != nullptr && !farm.distrusts(job, device);
  });
}

}  // namespace

bool should_set_aside(const FarmState& farm, const JobState& job, const Assignment& failing) {
  if (failing.failures.crashes_in_a_row < crashes_to_set_aside) return false;
  if (!failing.speed().is_known()) {
    return may_get_a_better_host(farm, job) ||
           has_untried_device(farm, job, {failing.device().key}, failing);
  }
  // The search for a bad item also crashes often, so a device that has done some of the job gives
  // way only to one that has too.
  const auto& all = job.assignments.all();
  return std::any_of(all.begin(), all.end(), [&](const auto& entry) {
    const Assignment& other = entry.second;
    return is_healthy(farm, job, other) && other.speed().is_known() && other.device().is_lent();
  });
}

bool may_retry(const FarmState& farm, const JobState& job, const CrashRecord& item,
               const Assignment& assignment) {
  return !item.devices.contains(assignment.device().key) ||
         !has_untried_device(farm, job, item.devices, assignment);
}

bool is_item_at_fault(const FarmState& farm, const JobState& job, const CrashRecord& item,
                      const Assignment& crashed) {
  // Two hosts may go bad at once, but three are proof enough.
  if (item.proven_devices.size() > 2 && item.proven_crashes > job.retries) return true;
  if (has_untried_device(farm, job, item.devices, crashed)) return false;
  return item.proven_crashes > job.retries ||
         (item.crashes > job.retries && !may_get_a_better_host(farm, job));
}

}  // namespace dicemill
