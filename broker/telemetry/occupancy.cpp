#include "broker/telemetry/occupancy.hpp"

#include <algorithm>

namespace dicemill {
namespace {

TimeKind why_withdrawn(const DeviceState& device) {
  const std::string& state = device.availability.state;
  const bool is_steered = !device.is_lent() && (state == "paused" || state == "draining");
  return is_steered ? TimeKind::unused : TimeKind::yielded;
}

TimeKind why_idle(const FarmState& farm, const JobState& job, const DeviceState& device) {
  if (!device.is_lent()) return why_withdrawn(device);
  if (farm.distrusts(job, device)) return TimeKind::unused;
  const Assignment* assignment = job.assignments.find(device);
  if (assignment == nullptr)
    return job.batches.has_started() ? TimeKind::loading : TimeKind::sampler;
  if (assignment->stage == Assignment::Stage::loading) return TimeKind::loading;
  if (!farm.may_run(job, *assignment)) return TimeKind::unused;
  const bool lacks_work = job.batches.empty() || job.is_blocked();
  return lacks_work ? TimeKind::sampler : TimeKind::round_end;
}

}  // namespace

Occupancy occupancy_of(const FarmState& farm, wire::JobId job, const DeviceState& device,
                       std::uint64_t threads) {
  const std::uint64_t all_threads = std::max<std::uint64_t>(device.description.threads, 1);
  const double one_thread = 1 / static_cast<double>(all_threads);
  const double lent = threads >= all_threads ? 1 : static_cast<double>(threads) * one_thread;

  // What each lease would take of the device if it had it alone.
  Occupancy now;
  std::map<wire::JobId, std::uint64_t> copies;
  double wanted = 0;
  double wanted_by_others = 0;
  for (const auto& [id, lease] : device.leases) {
    double share = !lease.per_core && device.leases.has_begun(lease) ? lent : 0;
    if (lease.per_core && copies[lease.job]++ < all_threads) share = one_thread;
    wanted += share;
    if (lease.job == job) {
      now.leases.push_back({id, share, lease.redundant});
    } else {
      wanted_by_others += share;
    }
  }

  const double granted = wanted > lent ? lent / wanted : 1;
  for (Occupancy::Lease& lease : now.leases) lease.share *= granted;
  now.rest[TimeKind::other_jobs] = wanted_by_others * granted;
  now.rest[why_withdrawn(device)] = 1 - lent;
  now.rest[why_idle(farm, farm.jobs.at(job), device)] += std::max(lent - wanted, 0.0);
  return now;
}

}  // namespace dicemill
