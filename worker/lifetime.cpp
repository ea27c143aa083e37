#include "worker/lifetime.hpp"

#include <algorithm>

#include "common/base/os/process.hpp"

namespace dicemill {

Lifetime::Lifetime(const LifetimeLimits& limits, TimePoint start)
    : limits_(limits), start_(start) {}

void Lifetime::observe(bool has_job, TimePoint now) {
  idle_since_ = has_job ? std::nullopt : std::optional(idle_since_.value_or(now));
}

TimePoint Lifetime::idle_end() const {
  return limits_.idle && idle_since_ ? *idle_since_ + *limits_.idle : TimePoint::max();
}

// A worker with a short lifetime must not spend most of it draining.
TimePoint Lifetime::drain_start() const {
  if (!limits_.lifetime) return TimePoint::max();
  return last_moment() - std::min(limits_.drain, *limits_.lifetime / 4);
}

TimePoint Lifetime::drain_end(TimePoint start) const {
  return std::min(start + limits_.drain, last_moment());
}

TimePoint Lifetime::last_moment() const {
  if (!limits_.lifetime) return TimePoint::max();
  const auto time_to_exit =
      std::min<Duration>(grace_period + std::chrono::seconds(2), *limits_.lifetime / 10);
  return start_ + *limits_.lifetime - slept_ - time_to_exit;
}

}  // namespace dicemill
