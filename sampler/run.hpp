#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "sampler/job.hpp"
#include "sampler/result.hpp"
#include "sampler/round_runner.hpp"
#include "sampler/sampler.hpp"

namespace dicemill {

struct Progress {
  /// As of the last whole round; empty before the first.
  const std::vector<OutputEstimate>& outputs;
  /// With those of the round under way.
  std::uint64_t samples = 0;
  double seconds = 0;
  /// Where the run may end, if it is not stopped by the clock first.
  double expected_samples = 0;
  std::optional<double> time_limit;
};

struct RunHooks {
  /// Called often while a round is under way. Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress = [](const Progress&) { return true; };
  /// What `seconds` and the time limit count from.
  TimePoint start = Clock::now();
};

/// Runs a sampler on a job until its goal is reached. Throws an Error if the model fails.
Result run_job(const Job& job, Sampler& sampler, RoundRunner& runner, const RunHooks& hooks = {});

}  // namespace dicemill
