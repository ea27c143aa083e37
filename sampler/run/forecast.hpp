#pragma once

#include <deque>
#include <optional>
#include <utility>

#include "common/protocol/telemetry.hpp"
#include "sampler/run/progress.hpp"

namespace dicemill {

/// How fast a run goes, and when it will end.
class Forecast {
 public:
  void observe(const Progress& progress);

  /// In samples per second.
  [[nodiscard]] double rate(const Progress& progress) const;
  /// Of the point at hand; nothing while no samples come.
  [[nodiscard]] std::optional<double> seconds_left(const Progress& progress) const;
  /// Of the whole job, for those who watch the farm.
  [[nodiscard]] wire::JobOutlook outlook(const Progress& progress) const;

 private:
  bool is_replaying_ = false;
  /// Recent seconds and samples, so that the rate follows the pool as it changes.
  std::deque<std::pair<double, double>> history_ = {{0, 0}};
};

}  // namespace dicemill
