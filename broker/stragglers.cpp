#include "broker/stragglers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace dicemill {
namespace {

// A host's jitter is not worth a duplicate.
constexpr double least_gain_seconds = 0.02;
constexpr double stuck_seconds = 1;
// About when a worker that yields hands its ranges back, and they can be cut anew.
constexpr double yielding_seconds = 3;
// For a range that nobody has timed.
constexpr double guessed_seconds = 0.5;
constexpr double never = std::numeric_limits<double>::infinity();

struct Outlook {
  /// Until the lease is done.
  double seconds = never;
  double overdue = never;
};

// A lease that is late is taken to need as long again as it is late.
Outlook outlook_of(const FarmState& farm, const BatchState::Holder& holder) {
  const DeviceState& device = farm.devices.at(holder.first);
  const LeaseState& lease = device.leases.at(holder.second);
  const LeaseState& running = lease.per_core ? lease : *device.running();
  const double late = in_seconds(farm.now - running.began) - running.expected_seconds;
  Outlook outlook{std::abs(late), late};
  for (const auto& [id, other] : device.leases) {
    const bool is_queued = !lease.per_core && !other.per_core && &other != &running;
    if (is_queued && id <= holder.second) outlook.seconds += other.expected_seconds;
  }
  if (!device.is_lent()) return {outlook.seconds + yielding_seconds, never};
  return outlook;
}

}  // namespace

std::optional<Range> find_straggler(const FarmState& farm, const JobState& job,
                                    const BatchState& batch, const DeviceKey& key,
                                    bool only_stuck) {
  const Pace& pace = job.assignments.at(key).pace;
  std::optional<Range> best;
  double best_gain = 0;
  for (const auto& [first_item, holders] : batch.out) {
    Outlook soonest;
    for (const auto& holder : holders) {
      const Outlook outlook = holder.first == key ? Outlook{0, 0} : outlook_of(farm, holder);
      soonest = {std::min(soonest.seconds, outlook.seconds),
                 std::min(soonest.overdue, outlook.overdue)};
    }
    if (only_stuck && soonest.overdue < stuck_seconds) continue;
    const auto suspect = batch.suspects.find(first_item);
    if (suspect != batch.suspects.end() && suspect->second.victims.contains(key)) continue;

    const LeaseState& lease = farm.devices.at(holders[0].first).leases.at(holders[0].second);
    const double here = pace.is_known() ? pace.seconds_for(lease.range.size())
                                        : std::max(lease.expected_seconds, guessed_seconds);
    // Each copy that is late too suggests that the range is slow anywhere.
    const auto copies = static_cast<double>(holders.size());
    const double gain = soonest.seconds - (2 * here + least_gain_seconds) * copies * copies;
    if (gain <= best_gain) continue;
    best_gain = gain;
    best = lease.range;
  }
  return best;
}

}  // namespace dicemill
