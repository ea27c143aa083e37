#include "broker/scheduler/stragglers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace dicemill {
namespace {

// A host's jitter is not worth a duplicate.
constexpr double least_gain_seconds = 0.02;
// Nor, in a large pool, the time that the other devices' messages take.
constexpr double least_gain_per_slot = 200e-6;
constexpr double stuck_seconds = 1;
// About when a worker that yields hands its ranges back, and they can be cut anew.
constexpr double yielding_seconds = 3;
// For a range that nobody has timed.
constexpr double guessed_seconds = 0.5;
constexpr double never = std::numeric_limits<double>::infinity();
// A device considers so many. With more, a look at all holds for some twenty times what it costs.
constexpr std::size_t few_ranges = 16;
constexpr auto rest_per_range = std::chrono::microseconds(10);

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

// What a duplicate of a range that is out would be up against.
struct Race {
  /// `seconds_here` is 0 for a device that has not timed the job.
  [[nodiscard]] double gain(double seconds_here) const {
    if (seconds_here == 0) seconds_here = std::max(expected_seconds, guessed_seconds);
    // Each copy that is late too suggests that the range is slow anywhere.
    return soonest.seconds - (2 * seconds_here + least_gain) * copies * copies;
  }
  [[nodiscard]] double best_gain(const JobState& job) const {
    const double rate = job.capacity.top_rate;
    return rate == 0 ? gain(0) : std::max(gain(0), gain(static_cast<double>(range.size()) / rate));
  }
  [[nodiscard]] bool is_stuck() const { return soonest.overdue >= stuck_seconds; }

  Range range;
  double expected_seconds = 0;
  double copies = 0;
  double least_gain = 0;
  Outlook soonest;
};

Race race_against(const FarmState& farm, const JobState& job,
                  const std::vector<BatchState::Holder>& holders) {
  const LeaseState& first = farm.devices.at(holders[0].first).leases.at(holders[0].second);
  Race race{
      first.range, first.expected_seconds, static_cast<double>(holders.size()),
      std::max(least_gain_seconds, static_cast<double>(job.capacity.slots) * least_gain_per_slot)};
  for (const auto& holder : holders) {
    const Outlook outlook = outlook_of(farm, holder);
    race.soonest = {std::min(race.soonest.seconds, outlook.seconds),
                    std::min(race.soonest.overdue, outlook.overdue)};
  }
  return race;
}

// It goes by the devices, since the batches that wait may be far more.
void look_for_stragglers(FarmState& farm, wire::JobId id) {
  JobState& job = farm.jobs.at(id);
  Stragglers& found = job.stragglers;
  if (farm.now < found.next_look) return;
  found.late.clear();
  found.stuck.clear();
  std::size_t ranges = 0;
  for (const auto& [key, device] : farm.devices) {
    ranges += std::max<std::size_t>(device.leases.size(), 1);
    for (const auto& [number, lease] : device.leases) {
      if (lease.job != id || lease.spare) continue;
      const auto& holders = job.batches.at(lease.batch).out.at(lease.range.begin);
      if (holders[0].second != number) continue;
      const Race race = race_against(farm, job, holders);
      const Stragglers::Entry entry{lease.batch, lease.range.begin, race.best_gain(job)};
      if (entry.gain <= 0) continue;
      found.late.push_back(entry);
      if (race.is_stuck()) found.stuck.push_back(entry);
    }
  }
  for (auto* entries : {&found.late, &found.stuck}) {
    std::sort(entries->begin(), entries->end(), [](const auto& left, const auto& right) {
      return std::tie(left.batch, right.gain, left.first_item) <
             std::tie(right.batch, left.gain, right.first_item);
    });
  }
  if (ranges > few_ranges) found.next_look = farm.now + rest_per_range * ranges;
}

// Null if the range is no longer out.
const std::vector<BatchState::Holder>* holders_of(const JobState& job,
                                                  const Stragglers::Entry& entry) {
  const auto batch = job.batches.find(entry.batch);
  if (batch == job.batches.end()) return nullptr;
  const auto range = batch->second.out.find(entry.first_item);
  return range == batch->second.out.end() ? nullptr : &range->second;
}

bool is_barred(const BatchState& batch, std::uint64_t first_item, const DeviceKey& key) {
  const auto& holders = batch.out.at(first_item);
  const auto suspect = batch.suspects.find(first_item);
  return (suspect != batch.suspects.end() && suspect->second.victims.contains(key)) ||
         std::any_of(holders.begin(), holders.end(),
                     [&](const auto& holder) { return holder.first == key; });
}

}  // namespace

std::optional<std::pair<wire::BatchId, Range>> find_straggler(FarmState& farm, wire::JobId id,
                                                              const DeviceKey& key,
                                                              const StragglerSearch& search) {
  look_for_stragglers(farm, id);
  JobState& job = farm.jobs.at(id);
  auto& entries = search.only_stuck ? job.stragglers.stuck : job.stragglers.late;
  std::optional<std::pair<wire::BatchId, Range>> best;
  double best_gain = 0;
  std::size_t considered = 0;
  for (auto next = entries.begin(); next != entries.end() && considered < few_ranges;) {
    if (next->batch > (best ? best->first : search.last_batch)) break;
    const auto* holders = holders_of(job, *next);
    const Race race = holders == nullptr ? Race{} : race_against(farm, job, *holders);
    if (holders == nullptr || race.best_gain(job) <= 0 || (search.only_stuck && !race.is_stuck())) {
      next = entries.erase(next);
      continue;
    }
    const double gain = race.gain(job.assignments.at(key).pace.seconds_for(race.range.size()));
    const bool may_take = !is_barred(job.batches.at(next->batch), next->first_item, key);
    if (may_take && gain > best_gain) {
      best_gain = gain;
      best = {next->batch, race.range};
    }
    ++next;
    if (may_take) ++considered;  // or a device's own late ranges could hide all others
  }
  return best;
}

bool has_stragglers(FarmState& farm, wire::JobId id) {
  look_for_stragglers(farm, id);
  return !farm.jobs.at(id).stragglers.late.empty();
}

}  // namespace dicemill
