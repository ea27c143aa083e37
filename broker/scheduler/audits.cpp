#include "broker/scheduler/audits.hpp"

#include <algorithm>
#include <tuple>

namespace dicemill {
namespace {

constexpr double audited_share = 0.01;
// Audits start with one item per thread, so that even a short job has some, and grow to this.
constexpr double audit_seconds = 0.005;
constexpr std::uint64_t audit_growth = 4;
// The longest that a slower device is kept from its own work.
constexpr double auditor_seconds = 0.25;
constexpr std::size_t most_leases_of_an_auditor = 4;
// In a large pool a device's auditors are the next few, and its audits are fewer and longer.
constexpr int auditors_to_choose_from = 8;
constexpr double audit_seconds_per_slot = 10e-6;

// Shows `suits` the other devices, from the one after this on and round, until enough have suited.
void visit_others(const JobState& job, const DeviceKey& key, const auto& suits) {
  const auto own = job.assignments.find(key);
  auto next = own;
  for (int count = 0; count < auditors_to_choose_from;) {
    if (++next == job.assignments.end()) next = job.assignments.begin();
    if (next == own) return;
    count += suits(next->first, next->second) ? 1 : 0;
  }
}

double fastest_other_rate(const JobState& job, const DeviceKey& key) {
  double fastest = 0;
  visit_others(job, key, [&](const DeviceKey& /*other*/, const Assignment& assignment) {
    fastest = std::max(fastest, assignment.pace.rate());
    return assignment.pace.is_known();
  });
  return fastest;
}

}  // namespace

void earn_audits(Assignment& assignment, double seconds) {
  assignment.audit_credit += audited_share * seconds;
}

std::optional<std::uint64_t> begin_audit(JobState& job, const DeviceKey& key) {
  Assignment& assignment = job.assignments.at(key);
  const Pace& pace = assignment.pace;
  if (!job.audited || !pace.is_known()) return std::nullopt;
  const std::uint64_t size = std::max(assignment.next_audit_size, pace.smallest());
  // The repeat, and the extra lease that cutting the range costs the device itself.
  const double cost = pace.seconds_for(size) + pace.overhead();
  if (assignment.audit_credit < cost) return std::nullopt;

  const std::uint64_t larger = size * audit_growth;
  const double others = fastest_other_rate(job, key);
  const double usual =
      std::max(audit_seconds, static_cast<double>(job.capacity.slots) * audit_seconds_per_slot);
  const bool may_grow =
      larger > size && pace.seconds_for(larger) <= usual &&
      (others == 0 || static_cast<double>(larger) <= others * auditor_seconds / 2);
  assignment.next_audit_size = may_grow ? larger : size;
  assignment.audit_credit -= std::max(cost, may_grow ? (usual - audit_seconds) / 2 : usual);
  return size;
}

std::optional<DeviceKey> find_auditor(const FarmState& farm, const JobState& job,
                                      const DeviceKey& audited, Range range, double seconds) {
  std::optional<DeviceKey> best;
  std::tuple<bool, double> best_rank;
  visit_others(job, audited, [&](const DeviceKey& key, const Assignment& assignment) {
    const DeviceState& device = farm.devices.at(key);
    if (!farm.may_run(job, device, assignment) ||
        device.leases.size() >= most_leases_of_an_auditor ||
        assignment.pace.seconds_for(range.size()) > std::max(auditor_seconds, 4 * seconds)) {
      return false;
    }
    // Another host if there is one, since a host's devices share its memory; and all in turn.
    const std::tuple rank{key.first == audited.first, assignment.seconds_auditing_others};
    if (!best || rank < best_rank) {
      best = key;
      best_rank = rank;
    }
    return key.first != audited.first;
  });
  return best;
}

}  // namespace dicemill
