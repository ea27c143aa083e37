#include "broker/telemetry/device_timeline.hpp"

#include <algorithm>

namespace dicemill {

DeviceTimeline::DeviceTimeline(const DeviceState& device, double now)
    : name_(device.name),
      threads_(std::max<std::uint64_t>(device.description.threads, 1)),
      spans_{{now, now}} {}

void DeviceTimeline::advance(double now) {
  OpenSpan& span = spans_.back();
  const double passed = std::max(now - span.end, 0.0);
  span.end = std::max(now, span.end);
  span.seconds.add(rest_, passed);
  for (auto& [id, lease] : leases_) {
    span.held[id] += lease.now.share * passed;
    if (lease.now.share > 0) lease.seconds += passed;
  }
}

void DeviceTimeline::finish(const wire::LeaseDone& report) {
  const auto found = leases_.find(report.lease);
  if (found == leases_.end()) return;
  const HeldLease held = found->second;
  const TimeKind kind = held.now.redundant ? TimeKind::duplicated : TimeKind::computing;
  const auto part_of = [&](double seconds) {
    return seconds < held.seconds ? seconds / held.seconds : 1;
  };
  Times parts;
  parts[kind] = part_of(report.seconds);
  parts[TimeKind::loading] = std::min(part_of(report.loading_seconds), 1 - parts[kind]);
  parts[TimeKind::messages] = 1 - parts[kind] - parts[TimeKind::loading];
  settle(report.lease, parts);

  // The lease began before we heard that the previous one had ended. So some of the time that was
  // counted as waiting for messages was really spent on this lease.
  double unseen = (report.seconds - held.seconds) * held.now.share;
  for (auto span = spans_.rbegin(); span != spans_.rend() && unseen > 0; ++span) {
    const double moved = std::min(unseen, span->seconds[TimeKind::messages]);
    span->seconds[TimeKind::messages] -= moved;
    span->seconds[kind] += moved;
    unseen -= moved;
  }
}

void DeviceTimeline::follow(Occupancy occupancy) {
  rest_ = occupancy.rest;
  auto kept = occupancy.leases.begin();
  for (auto next = leases_.begin(); next != leases_.end();) {
    const Occupancy::Lease lease = (next++)->second.now;
    while (kept != occupancy.leases.end() && kept->id < lease.id) ++kept;
    if (kept != occupancy.leases.end() && kept->id == lease.id) continue;
    Times parts;
    parts[lease.redundant ? TimeKind::duplicated : TimeKind::lost] = 1;
    settle(lease.id, parts);
  }
  for (const Occupancy::Lease& lease : occupancy.leases) leases_[lease.id].now = lease;
}

void DeviceTimeline::settle(wire::LeaseId id, const Times& parts) {
  leases_.erase(id);
  for (auto span = spans_.rbegin(); span != spans_.rend() && span->held.contains(id); ++span) {
    span->seconds.add(parts, span->held.extract(id).mapped());
  }
}

void DeviceTimeline::cut(wire::BatchId batch) {
  spans_.back().batch = batch;
  const double now = spans_.back().end;
  spans_.push_back({now, now});
  advance(now);  // a lease is in every span since its first
}

void DeviceTimeline::cut_if_longer(double seconds, wire::BatchId batch) {
  const OpenSpan& span = spans_.back();
  if (span.end - span.begin >= seconds * static_cast<double>(spans_.size())) cut(batch);
}

void DeviceTimeline::close(wire::BatchId batch, bool has_left) {
  // A worker that died while another did its range again has lost its time, not doubled any work.
  for (auto& [id, lease] : leases_) lease.now.redundant &= !has_left;
  follow({});
  spans_.back().left = has_left;
  cut(batch);
}

void DeviceTimeline::take_settled(std::vector<wire::TimeSpan>& spans) {
  for (; spans_.size() > 1 && spans_.front().held.empty(); spans_.pop_front()) {
    const OpenSpan& span = spans_.front();
    if (span.end == span.begin && !span.held_up && !span.left) continue;
    spans.push_back({name_.first,
                     name_.second,
                     threads_,
                     span.batch,
                     span.begin,
                     span.end,
                     {span.seconds.of.begin(), span.seconds.of.end()},
                     span.held_up,
                     span.left});
  }
}

}  // namespace dicemill
