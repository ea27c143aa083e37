#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "dicemill/sampler.hpp"
#include "sampler/job.hpp"
#include "sampler/result.hpp"
#include "sampler/round_runner.hpp"

namespace dicemill {

class DerivedValues;
class RunFile;

struct Progress {
  const std::vector<std::string>& names;
  /// As of the last whole round; empty before the first.
  const std::vector<OutputEstimate>& outputs;
  /// Of this point, with those of the round under way.
  std::uint64_t samples = 0;
  /// Since the job was started or resumed.
  double seconds = 0;
  /// Where the point may end, if it is not stopped by the clock first.
  double expected_samples = 0;
  std::optional<double> time_limit;
  std::size_t point = 0;
  std::size_t points = 1;
  /// The rounds come from the run file.
  bool is_replaying = false;
  /// The point has ended, and waits for the last audits.
  bool is_auditing = false;
};

struct RunHooks {
  /// Called often while a round is under way. Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress = [](const Progress&) { return true; };
  /// What `seconds` and the time limit count from.
  TimePoint start = Clock::now();
};

/// Runs a sampler on a job, at its parameters as they stand and with no run file, until its goal
/// is reached. Throws an Error if the model fails.
Result run_job(const Job& job, Sampler& sampler, RoundRunner& runner, const RunHooks& hooks = {});

/// One point's place in its job.
struct PointPlan {
  const DerivedValues& derived;
  /// Null if there is none. The point's stored rounds are replayed, and new ones are added.
  RunFile* run_file = nullptr;
  std::size_t index = 0;
  /// In seconds from the hooks' start. Its share of the time ends a point that has an estimate.
  double begins = 0;
  std::optional<double> share_ends;
  /// For its result, besides the run's own.
  std::vector<std::string> warnings = {};
};

/// As `run_job`, but the result does not say how to go on. If the runner throws a WrongDevice, the
/// run file has all that came in before.
Result run_point(const Job& job, Sampler& sampler, RoundRunner& runner, const RunHooks& hooks,
                 const PointPlan& plan);

}  // namespace dicemill
