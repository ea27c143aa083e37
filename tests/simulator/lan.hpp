#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace dicemill::simulator {

/// A switched network of 1 Gbit/s, in which only the broker's link and its one core are contended.
class Lan {
 public:
  /// Of the broker's CPU, for what comes in and what goes out alike.
  struct Costs {
    double seconds_per_message = 0;
    double seconds_per_byte = 0;
    /// The time that the Scheduler really takes counts too, so a run cannot be replayed exactly.
    bool times_the_scheduler = false;
  };
  /// Serves one thing at a time, in the order in which they come.
  struct Queue {
    /// Returns when it is done.
    double serve(double now, double seconds) {
      seconds_busy += seconds;
      return free_at = std::max(free_at, now) + seconds;
    }
    double free_at = 0;
    double seconds_busy = 0;
  };

  explicit Lan(const Costs& costs) : costs_(costs) {}

  /// Returns when a message reaches the broker.
  double carry_in(double now, std::size_t bytes) {
    return link_in.serve(now + latency_seconds, seconds_on_link(bytes));
  }
  /// Returns when a message of the broker's reaches its peer.
  double carry_out(double now, std::size_t bytes) {
    return link_out.serve(handle(now, bytes), seconds_on_link(bytes)) + latency_seconds;
  }
  double handle(double now, std::size_t bytes) {
    ++messages;
    return broker.serve(
        now, costs_.seconds_per_message + costs_.seconds_per_byte * static_cast<double>(bytes));
  }
  void schedule(double now, double real_seconds) {
    if (!costs_.times_the_scheduler) return;
    broker.serve(now, real_seconds);
    seconds_scheduling += real_seconds;
  }

  Queue broker;
  Queue link_in;
  Queue link_out;
  std::uint64_t messages = 0;
  /// A part of the broker's.
  double seconds_scheduling = 0;

 private:
  static constexpr double latency_seconds = 100e-6;

  static double seconds_on_link(std::size_t bytes) {
    constexpr std::size_t encryption = 42;
    constexpr std::size_t in_a_packet = 1448;
    constexpr std::size_t around_a_packet = 90;
    const std::size_t packets = (bytes + encryption - 1) / in_a_packet + 1;
    return static_cast<double>(bytes + encryption + packets * around_a_packet) * 8 / 1e9;
  }

  Costs costs_;
};

}  // namespace dicemill::simulator
