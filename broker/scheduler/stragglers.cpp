#include "broker/scheduler/stragglers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace dicemill {
namespace {

// A duplicate must gain more than a host's jitter and, in a large pool, more than the time that
// the broker spends on the other devices' messages.
constexpr double least_gain_seconds = 0.02;
constexpr double least_gain_per_slot = 200e-6;
constexpr double stuck_seconds = 1;
// A worker that yields to its owner hands its ranges back after about this long.
constexpr double yielding_seconds = 3;
// For a range that no device has timed.
constexpr double guessed_seconds = 0.5;
constexpr double never = std::numeric_limits<double>::infinity();
// A device considers at most this many ranges. If more are leased, a scan of them all is reused
// for about twenty times as long as it took.
constexpr std::size_t few_ranges = 16;
constexpr auto scan_interval_per_range = std::chrono::microseconds(10);

struct FinishEstimate {
  double seconds_left = never;
  double seconds_late = never;
};

// If a lease is 3 s late, we expect it to take 3 s more.
FinishEstimate estimate_finish(const LeaseState& lease, TimePoint now) {
  const DeviceState& device = *lease.device;
  const LeaseState& running = lease.takes_turns() ? *device.leases.running() : lease;
  const double late = in_seconds(now - running.began) - running.expected_seconds;
  FinishEstimate finish{std::abs(late), late};
  for (const auto& [id, other] : device.leases) {
    const bool is_queued = lease.takes_turns() && other.takes_turns() && &other != &running;
    if (is_queued && id <= lease.id) finish.seconds_left += other.expected_seconds;
  }
  if (!device.is_lent()) return {finish.seconds_left + yielding_seconds, never};
  return finish;
}

// How much time one more duplicate of a leased range would save.
class DuplicateGain {
 public:
  DuplicateGain(const JobState& job, LeaseHolders holders, TimePoint now)
      : capacity_(job.assignments.capacity()), holders_(holders) {
    for (const LeaseState* lease : holders) {
      const FinishEstimate finish = estimate_finish(*lease, now);
      soonest_ = {std::min(soonest_.seconds_left, finish.seconds_left),
                  std::min(soonest_.seconds_late, finish.seconds_late)};
    }
  }

  /// On a device that would take so long; 0 for one that has not timed the job.
  [[nodiscard]] double if_it_takes(double seconds) const {
    if (seconds == 0) seconds = std::max(holders_[0]->expected_seconds, guessed_seconds);
    const double least_gain =
        std::max(least_gain_seconds, static_cast<double>(capacity_.slots) * least_gain_per_slot);
    // Each copy that is late too suggests that the range is slow anywhere.
    const auto copies = static_cast<double>(holders_.size());
    return soonest_.seconds_left - (2 * seconds + least_gain) * copies * copies;
  }
  /// On the device where it would be largest.
  [[nodiscard]] double at_best() const {
    if (capacity_.top_rate == 0) return if_it_takes(0);
    const auto items = static_cast<double>(holders_[0]->range.size());
    return std::max(if_it_takes(0), if_it_takes(items / capacity_.top_rate));
  }
  [[nodiscard]] bool is_stuck() const { return soonest_.seconds_late >= stuck_seconds; }

 private:
  const Capacity& capacity_;
  LeaseHolders holders_;
  FinishEstimate soonest_;
};

void scan_for_stragglers(const FarmState& farm, JobState& job) {
  StragglerCache& found = job.stragglers;
  if (farm.now < found.next_scan) return;
  found.late.clear();
  found.stuck.clear();
  std::size_t ranges = 0;
  for (const auto& [key, device] : farm.devices) {
    ranges += std::max<std::size_t>(device.leases.size(), 1);
    for (const auto& [number, lease] : device.leases) {
      if (lease.job != job.id || lease.redundant) continue;
      const LeaseHolders holders = farm.leases.holders(job.id, lease.batch, lease.range.begin);
      if (holders[0] != &lease) continue;
      const DuplicateGain gain(job, holders, farm.now);
      const StragglerCache::Entry entry{lease.batch, lease.range.begin, gain.at_best()};
      if (entry.gain <= 0) continue;
      found.late.push_back(entry);
      if (gain.is_stuck()) found.stuck.push_back(entry);
    }
  }
  for (auto* entries : {&found.late, &found.stuck}) {
    std::sort(entries->begin(), entries->end(), [](const auto& left, const auto& right) {
      return std::tie(left.batch, right.gain, left.first_item) <
             std::tie(right.batch, left.gain, right.first_item);
    });
  }
  if (ranges > few_ranges) found.next_scan = farm.now + scan_interval_per_range * ranges;
}

// Whether the device holds this range already, or has crashed on it.
bool has_tried(const DeviceState& device, const JobState& job, LeaseHolders holders) {
  const auto& crashed = job.batches.at(holders[0]->batch).crashed_items;
  const auto record = crashed.find(holders[0]->range.begin);
  return (record != crashed.end() && record->second.devices.contains(device.key)) ||
         std::any_of(holders.begin(), holders.end(),
                     [&](const LeaseState* lease) { return lease->device == &device; });
}

}  // namespace

const LeaseState* find_straggler(const FarmState& farm, JobState& job, const Assignment& assignment,
                                 const StragglerSearch& search) {
  scan_for_stragglers(farm, job);
  auto& entries = search.only_stuck ? job.stragglers.stuck : job.stragglers.late;
  const LeaseState* best = nullptr;
  double best_gain = 0;
  std::size_t considered = 0;
  for (auto next = entries.begin(); next != entries.end() && considered < few_ranges;) {
    if (next->batch > (best != nullptr ? best->batch : search.last_batch)) break;
    const LeaseHolders holders = farm.leases.holders(job.id, next->batch, next->first_item);
    const DuplicateGain gain(job, holders, farm.now);
    if (holders.empty() || gain.at_best() <= 0 || (search.only_stuck && !gain.is_stuck())) {
      next = entries.erase(next);
      continue;
    }
    ++next;
    // Such a range does not count as considered, or a device's own could hide all others.
    if (has_tried(assignment.device(), job, holders)) continue;
    ++considered;
    const double here = gain.if_it_takes(assignment.speed().seconds_for(holders[0]->range.size()));
    if (here > best_gain) {
      best_gain = here;
      best = holders[0];
    }
  }
  return best;
}

bool has_stragglers(const FarmState& farm, JobState& job) {
  scan_for_stragglers(farm, job);
  return !job.stragglers.late.empty();
}

}  // namespace dicemill
