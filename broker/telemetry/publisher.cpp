#include "broker/telemetry/publisher.hpp"

#include <algorithm>

#include "broker/telemetry/farm_report.hpp"
#include "common/protocol/codec.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr auto snapshot_interval = 1s;
constexpr auto snapshot_interval_in_events = 250ms;
constexpr auto snapshot_interval_in_subscriptions = 50ms;

// A subscriber's queue is short, so that a stalled one holds few snapshots. Events go in small
// bursts, or a thousand workers that join together would overrun a quick subscriber's too.
constexpr std::size_t events_in_burst = Listener::subscriber_queue / 8;
constexpr auto burst_interval = 20ms;
constexpr std::size_t most_unsent_events = 2000;
constexpr std::size_t recent_events = 50;
// A crash's cause may be pages long, and the recent events go out every second.
constexpr std::size_t longest_recent_detail = 300;

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

void Publisher::add(wire::Event happening) {
  happening.time = unix_seconds();
  unsent_.push_back(std::move(happening));
  if (unsent_.size() > most_unsent_events) number_next_event();
  next_snapshot_ = std::min(next_snapshot_, last_snapshot_ + snapshot_interval_in_events);
}

void Publisher::complete(wire::Snapshot& snapshot) const {
  snapshot.time = unix_seconds();
  snapshot.events.assign(recent_.begin(), recent_.end());
}

void Publisher::serve(TimePoint now) {
  if (listener_.take_subscriptions()) {
    next_snapshot_ = std::min(next_snapshot_, last_snapshot_ + snapshot_interval_in_subscriptions);
  }
  send_events(now);
  if (now >= next_snapshot_ && listener_.has_subscriber(wire::snapshot_topic)) send_snapshot(now);
}

TimePoint Publisher::deadline() const {
  return std::min(
      unsent_.empty() ? TimePoint::max() : burst_began_ + burst_interval,
      listener_.has_subscriber(wire::snapshot_topic) ? next_snapshot_ : TimePoint::max());
}

void Publisher::send_events(TimePoint now) {
  if (now >= burst_began_ + burst_interval) {
    burst_began_ = now;
    burst_ = 0;
  }
  while (!unsent_.empty() && burst_ < events_in_burst) {
    if (listener_.has_subscriber(wire::happening_topic)) {
      unsent_.front().sequence = sequence_ + 1;
      listener_.publish(wire::happening_topic, wire::encode(unsent_.front()));
      ++burst_;
    }
    number_next_event();
  }
}

// Sent or not, it takes its place in the sequence and among the recent ones.
void Publisher::number_next_event() {
  wire::Event& happening = recent_.emplace_back(std::move(unsent_.front()));
  unsent_.pop_front();
  happening.sequence = ++sequence_;
  happening.detail = happening.detail.substr(0, longest_recent_detail);
  if (recent_.size() > recent_events) recent_.pop_front();
}

void Publisher::send_snapshot(TimePoint now) {
  wire::Snapshot snapshot = describe_farm(farm_, now);
  complete(snapshot);
  snapshot.sequence = ++sequence_;
  listener_.publish(wire::snapshot_topic, wire::encode(std::move(snapshot)));
  last_snapshot_ = now;
  next_snapshot_ = now + snapshot_interval;
}

}  // namespace dicemill
