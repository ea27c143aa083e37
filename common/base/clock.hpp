#pragma once

#include <chrono>
#include <cstdint>

namespace dicemill {

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = Clock::duration;

inline double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// A time as a number, for another process of this host.
inline std::uint64_t ticks_of(TimePoint time) {
  return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

}  // namespace dicemill
