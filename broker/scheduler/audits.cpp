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
// In a large pool only the next few devices are candidates, and audits are fewer and longer.
constexpr int auditors_to_choose_from = 8;
constexpr double audit_seconds_per_slot = 10e-6;

// Calls `suits` for the other devices in a circle, starting after this one, until it has returned
// true often enough.
void visit_others(const JobState& job, const DeviceKey& key, const auto& suits) {
  const auto& all = job.assignments.all();
  const auto own = all.find(key);
  auto next = own;
  for (int count = 0; count < auditors_to_choose_from;) {
    if (++next == all.end()) next = all.begin();
    if (next == own) return;
    count += suits(next->second) ? 1 : 0;
  }
}

double fastest_other_rate(const JobState& job, const DeviceKey& key) {
  double fastest = 0;
  visit_others(job, key, [&](const Assignment& assignment) {
    fastest = std::max(fastest, assignment.speed().rate());
    return assignment.speed().is_known();
  });
  return fastest;
}

}  // namespace

void earn_audits(Assignment& assignment, double seconds) {
  assignment.audits.budget += audited_share * seconds;
}

std::optional<std::uint64_t> begin_audit(const JobState& job, Assignment& assignment) {
  const SpeedEstimate& speed = assignment.speed();
  if (job.delivery != DeliveryMode::audited || !speed.is_known()) return std::nullopt;
  const std::uint64_t size = std::max(assignment.audits.next_size, speed.smallest());
  // An audit costs the second run, and one more lease on the audited device.
  const double cost = speed.seconds_for(size) + speed.overhead();
  if (assignment.audits.budget < cost) return std::nullopt;

  const std::uint64_t larger = size * audit_growth;
  const double others = fastest_other_rate(job, assignment.device().key);
  const double usual =
      std::max(audit_seconds,
               static_cast<double>(job.assignments.capacity().slots) * audit_seconds_per_slot);
  const bool may_grow =
      larger > size && speed.seconds_for(larger) <= usual &&
      (others == 0 || static_cast<double>(larger) <= others * auditor_seconds / 2);
  assignment.audits.next_size = may_grow ? larger : size;
  assignment.audits.budget -= std::max(cost, may_grow ? (usual - audit_seconds) / 2 : usual);
  return size;
}

const DeviceState* find_auditor(const FarmState& farm, const JobState& job,
                                const DeviceKey& audited, Range range, double seconds) {
  const DeviceState* best = nullptr;
  std::tuple<bool, double> best_rank;
  visit_others(job, audited, [&](const Assignment& assignment) {
    const DeviceState& device = assignment.device();
    if (!farm.may_run(job, assignment) || device.leases.size() >= most_leases_of_an_auditor ||
        assignment.speed().seconds_for(range.size()) > std::max(auditor_seconds, 4 * seconds)) {
      return false;
    }
    // Prefer another host, since a host's devices share its memory, and then the least used
    // auditor.
    const std::tuple rank{device.key.worker == audited.worker,
                          assignment.audits.seconds_checking_others};
    if (best == nullptr || rank < best_rank) {
      best = &device;
      best_rank = rank;
    }
    return device.key.worker != audited.worker;
  });
  return best;
}

}  // namespace dicemill
