#pragma once

#include <deque>
#include <utility>

#include "common/protocol/telemetry.hpp"
#include "dicemill/progress.hpp"

namespace dicemill {

/// How fast a run goes, and when it will end.
class Forecast {
 public:
  /// Fills in the `rate` and the `seconds_left`.
  void complete(Progress& progress);

 private:
  bool is_replaying_ = false;
  /// Recent seconds and samples, so that the rate follows the pool as it changes.
  std::deque<std::pair<double, double>> history_ = {{0, 0}};
};

/// Of the whole job, for those who watch the farm.
wire::JobOutlook outlook_of(const Progress& progress);

}  // namespace dicemill
