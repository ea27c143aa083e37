#pragma once

#include <optional>

#include "common/base/clock.hpp"

namespace dicemill {

/// When a worker leaves of its own accord.
struct LifetimeLimits {
  /// How long it may be without a job.
  std::optional<Duration> idle;
  /// How long after its start it must be gone.
  std::optional<Duration> lifetime;
  /// How long its work may go on once it is leaving.
  Duration drain = std::chrono::seconds(30);
};

class Lifetime {
 public:
  Lifetime(const LifetimeLimits& limits, TimePoint start);

  void observe(bool has_job, TimePoint now);
  /// The clock leaves out time in which the machine was suspended. That counts toward the lifetime,
  /// but not as idle time, since the worker could not have been given a job.
  void count_suspension(Duration slept) { slept_ += slept; }

  /// Each is `TimePoint::max()` if that limit does not apply now.
  [[nodiscard]] TimePoint idle_end() const;
  [[nodiscard]] TimePoint drain_start() const;
  /// When a drain that starts at `start` must be over.
  [[nodiscard]] TimePoint drain_end(TimePoint start) const;

 private:
  [[nodiscard]] TimePoint last_moment() const;

  LifetimeLimits limits_;
  TimePoint start_;
  Duration slept_{};
  std::optional<TimePoint> idle_since_;
};

}  // namespace dicemill
