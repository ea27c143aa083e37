#include "broker/telemetry/time_tracker.hpp"

#include <algorithm>
#include <utility>

namespace dicemill {
namespace {

// A little less than a heartbeat, so that each tick cuts one.
constexpr double shortest_span_seconds = 0.4;
// In a large pool spans are longer, so as to keep below this rate.
constexpr double most_spans_per_second = 500;
constexpr std::size_t spans_per_message = 1024;

}  // namespace

void TimeTracker::heard_from(const PeerId& worker) {
  if (!tracked_.empty()) affected_.push_back(worker);
}

void TimeTracker::lease_done(const PeerId& worker, const wire::LeaseDone& report) {
  if (tracked_.empty()) return;
  const DeviceKey key{worker, report.device};
  const auto device = farm_.devices.find(key);
  if (device == farm_.devices.end()) return;
  const LeaseState* found = device->second.leases.find(report.lease);
  if (found == nullptr || !tracked_.contains(found->job)) return;
  const LeaseState& lease = *found;
  TrackedJob& tracked = tracked_.at(lease.job);
  DeviceTimeline& timeline = tracked.devices.at(key).timeline;
  timeline.advance(age_of(tracked));
  timeline.finish(report);
  // Time is booked to the oldest open batch.
  if (lease.redundant || lease.batch != tracked.batch) return;

  // The first holder of the last range held the batch up, not a device that duplicated it.
  const BatchState& batch = farm_.jobs.at(lease.job).batches.at(lease.batch);
  if (batch.items_left != lease.range.size()) return;
  const LeaseState* first = farm_.leases.holders(lease.job, lease.batch, lease.range.begin).front();
  tracked.devices.at(first->device->key).timeline.mark_held_up();
}

void TimeTracker::end_step(bool is_tick) {
  track_new_jobs();
  if (tracked_.empty()) return;
  note_affected_workers(is_tick);
  for (auto next = tracked_.begin(); next != tracked_.end();) {
    auto& [id, tracked] = *next;
    if (!farm_.jobs.contains(id)) {
      for (auto& [key, entry] : tracked.devices) close_timeline(tracked, entry, false);
      report_spans(tracked, true);
      next = tracked_.erase(next);
      continue;
    }
    for (const PeerId& worker : affected_) follow_worker(id, tracked, worker);
    follow_batches(id, tracked);
    if (is_tick) cut_long_spans(tracked);
    if (is_tick || tracked.unsent.size() >= spans_per_message) report_spans(tracked, false);
    ++next;
  }
  affected_.clear();
}

void TimeTracker::track_new_jobs() {
  for (auto next = farm_.jobs.upper_bound(last_job_seen_); next != farm_.jobs.end(); ++next) {
    const auto& [id, job] = *next;
    last_job_seen_ = id;
    if (!job.submitter.wants_time_reports) continue;
    TrackedJob& tracked = tracked_[id] = {job.opened, job.submitter};
    for (const auto& [key, device] : farm_.devices) follow_device(id, tracked, device);
  }
}

// A device changes only if its worker speaks, is spoken to, or is dropped. What changes by the
// clock alone is seen at the next tick.
void TimeTracker::note_affected_workers(bool is_tick) {
  if (is_tick) {
    for (const auto& [id, peer] : farm_.peers) affected_.push_back(id);
  }
  for (const action::Any& action : actions_.list()) {
    if (const auto* sent = std::get_if<action::Send>(&action)) affected_.push_back(sent->peer);
    if (const auto* gone = std::get_if<action::Forget>(&action)) affected_.push_back(gone->peer);
  }
  std::sort(affected_.begin(), affected_.end());
  affected_.erase(std::unique(affected_.begin(), affected_.end()), affected_.end());
}

void TimeTracker::follow_batches(wire::JobId id, TrackedJob& tracked) {
  const auto& batches = farm_.jobs.at(id).batches;
  const bool has_ended = !tracked.is_between_batches && !batches.contains(tracked.batch);
  const bool has_begun = tracked.is_between_batches && !batches.empty();
  if (!has_ended && !has_begun) return;
  for (const auto& [key, device] : farm_.devices) follow_device(id, tracked, device);
  for (auto& [key, entry] : tracked.devices) {
    if (!has_ended || !entry.fits) continue;
    entry.timeline.cut(tracked.batch);
    entry.timeline.take_settled(tracked.unsent);
  }
  tracked.is_between_batches = batches.empty();
  tracked.batch = batches.empty() ? tracked.batch + 1 : batches.oldest();
}

void TimeTracker::follow_worker(wire::JobId id, TrackedJob& tracked, const PeerId& worker) {
  for (const auto& [key, device] : entries_of(farm_.devices, worker)) {
    follow_device(id, tracked, device);
  }
  if (farm_.peers.contains(worker)) return;
  const auto gone = entries_of(tracked.devices, worker);
  for (auto& [key, entry] : gone) close_timeline(tracked, entry, true);
  tracked.devices.erase(gone.begin(), gone.end());
}

void TimeTracker::follow_device(wire::JobId id, TrackedJob& tracked, const DeviceState& device) {
  auto found = tracked.devices.find(device.key);
  if (found == tracked.devices.end()) {
    found = tracked.devices.emplace(device.key, TrackedDevice{{device, age_of(tracked)}}).first;
  }
  TrackedDevice& entry = found->second;
  if (device.is_lent() || device.availability.state != "draining") {
    entry.threads = device.availability.threads;
  }
  entry.fits = entry.fits || farm_.jobs.at(id).variant_for(device) != nullptr;
  entry.timeline.advance(age_of(tracked));
  entry.timeline.follow(occupancy_of(farm_, id, device, entry.threads));
}

void TimeTracker::cut_long_spans(TrackedJob& tracked) {
  const double seconds = std::max(
      shortest_span_seconds, static_cast<double>(tracked.devices.size()) / most_spans_per_second);
  for (auto& [key, entry] : tracked.devices) {
    if (!entry.fits) continue;
    entry.timeline.advance(age_of(tracked));
    entry.timeline.take_settled(tracked.unsent);
    entry.timeline.cut_if_longer(seconds, tracked.batch);
    entry.timeline.take_settled(tracked.unsent);
  }
}

void TimeTracker::close_timeline(TrackedJob& tracked, TrackedDevice& entry, bool has_left) {
  if (!entry.fits) return;
  entry.timeline.advance(age_of(tracked));
  entry.timeline.close(tracked.batch, has_left);
  entry.timeline.take_settled(tracked.unsent);
}

void TimeTracker::report_spans(TrackedJob& tracked, bool is_last) {
  const std::vector<wire::TimeSpan> spans = std::exchange(tracked.unsent, {});
  if (!farm_.peers.contains(tracked.submitter.peer) || (spans.empty() && !is_last)) return;
  auto begin = spans.begin();
  do {
    const auto end = begin + std::min<std::ptrdiff_t>(spans.end() - begin, spans_per_message);
    actions_.send(
        tracked.submitter.peer,
        wire::TimeSpent{tracked.submitter.job, {begin, end}, is_last && end == spans.end()});
    begin = end;
  } while (begin != spans.end());
}

}  // namespace dicemill
