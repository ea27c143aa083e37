#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "dicemill/job.hpp"
#include "dicemill/progress.hpp"
#include "dicemill/result.hpp"
#include "dicemill/sampler.hpp"
#include "sampler/rounds/backend.hpp"

namespace dicemill {

class DerivedValues;
class RunFile;

struct RunHooks {
  /// Called often while a round is under way. Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress = [](const Progress&) { return true; };
  /// What `seconds` and the time limit count from.
  TimePoint start = Clock::now();
  /// If set, it gives the `seconds` instead.
  std::function<double()> clock = {};

  [[nodiscard]] double seconds() const {
    return clock ? clock() : in_seconds(Clock::now() - start);
  }
};

/// One point's place in its job.
struct PointPlan {
  const DerivedValues& derived;
  /// Null if there is none. The point's stored rounds are replayed, and new ones are added.
  RunFile* run_file = nullptr;
  std::size_t index = 0;
  /// The sampler is a method of ours. If it cannot replay the stored rounds it starts a new epoch,
  /// where a user's own sampler is refused.
  bool is_built_in = false;
  /// In seconds from the hooks' start. Its share of the time ends a point that has an estimate.
  std::optional<double> share_ends;
  /// How many points run at once. Each counts its share of the time, so that theirs add up.
  std::size_t side_by_side = 1;
  /// For its result, besides the run's own.
  std::vector<std::string> warnings = {};
};

/// Runs a sampler on a job, at its parameters as they stand, until its goal is reached. Throws an
/// Error if the model fails. If the backend throws a WrongDevice, the run file has all that came in
/// before.
Result run_point(const Job& job, Sampler& sampler, const Backend& backend, const RunHooks& hooks,
                 const PointPlan& plan);

}  // namespace dicemill
