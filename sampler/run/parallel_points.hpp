#pragma once

#include <functional>
#include <vector>

#include "sampler/rounds/farm_rounds.hpp"
#include "sampler/run/run.hpp"

namespace dicemill {

/// How a sweep's points are run side by side.
struct ParallelPoints {
  /// Called on other threads, several at a time. It must get its rounds from this source, and end
  /// once `goes_on` returns false.
  std::function<Result(std::size_t point, RoundSource& rounds,
                       const std::function<bool()>& goes_on)>
      run;
  /// These two are called on the caller's thread: for each point that has come to its end, and
  /// often. Returning false stops all points.
  std::function<void(std::size_t point, Result result)> finished;
  std::function<bool()> goes_on;
};

/// How many of so many points are under way at a time.
std::size_t points_at_once(std::size_t points);

/// Keeps several of these points under way, since one small point leaves a farm idle while its
/// sampler thinks. If one throws, all stop, and the exception is dropped: the caller runs that
/// point again by itself, where the audits can tell the model's fault from a device's. What the
/// farm throws is passed on.
void run_side_by_side(FarmRounds& farm, const std::vector<std::size_t>& points,
                      const ParallelPoints& how);

}  // namespace dicemill
