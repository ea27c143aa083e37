#pragma once

#include <map>
#include <string>
#include <utility>

#include "common/base/clock.hpp"
#include "common/protocol/telemetry.hpp"

namespace dicemill::top {

/// What is known of a farm. It is kept if the broker goes away, so that it stays on the screen.
struct FarmStatus {
  static constexpr std::size_t most_events = 1000;

  /// The broker's address.
  std::string address;
  wire::Snapshot snapshot;
  /// By time and sequence number, the newest first.
  std::map<std::pair<double, std::uint64_t>, wire::Event, std::greater<>> events;
  /// When the last snapshot came, or else when we began to wait for one.
  TimePoint heard;
  /// Why there is no session with the broker, if that is known.
  std::string trouble;

  void take(wire::Snapshot news, TimePoint now);
  void take(wire::Event news);

  [[nodiscard]] bool is_stale(TimePoint now) const;
};

}  // namespace dicemill::top
