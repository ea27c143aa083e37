#pragma once

#include <deque>

#include "broker/scheduler/state/farm_state.hpp"

namespace dicemill {

/// Publishes events and snapshots of the farm. It does no work for a topic without subscribers.
class Publisher {
 public:
  Publisher(Listener& listener, const FarmState& farm) : listener_(listener), farm_(farm) {}

  void add(wire::Event happening);
  /// Puts in what the Scheduler does not know: the time of day, and the recent events.
  void complete(wire::Snapshot& snapshot) const;

  /// Sends what is due. Must be called by the `deadline`, and when the Listener has news.
  void serve(TimePoint now);
  [[nodiscard]] TimePoint deadline() const;

 private:
  void send_events(TimePoint now);
  void number_next_event();
  void send_snapshot(TimePoint now);

  Listener& listener_;
  const FarmState& farm_;
  std::uint64_t sequence_ = 0;
  std::deque<wire::Event> unsent_;
  std::deque<wire::Event> recent_;
  /// The events that were sent since `burst_began_`.
  std::size_t burst_ = 0;
  TimePoint burst_began_;
  TimePoint last_snapshot_;
  TimePoint next_snapshot_;
};

}  // namespace dicemill
