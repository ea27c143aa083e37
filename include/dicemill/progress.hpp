#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "dicemill/sampler.hpp"

// Following and steering a run.

namespace dicemill {

/// Where a run stands. It holds only during the call that it is passed to.
struct Progress {
  const std::vector<std::string>& names;
  /// As of the last whole round; empty before the first.
  const std::vector<OutputEstimate>& outputs;
  /// Of this point, with those of the round under way.
  std::uint64_t samples = 0;
  /// Since the job was started or resumed.
  double seconds = 0;
  /// Where the point may end, if it is not stopped by the clock first. Nothing while a target has
  /// no error to judge by.
  std::optional<double> expected_samples;
  std::optional<double> time_limit;
  std::size_t point = 0;
  std::size_t points = 1;
  /// The rounds come from the run file.
  bool is_replaying = false;
  /// The point has ended, and waits for the last audits.
  bool is_auditing = false;
  /// Samples a second, lately, and what is left of this point at that rate, if that is known.
  double rate = 0;
  std::optional<double> seconds_left = {};
};

/// In one line: the first estimate, the samples so far, their rate, and the time that is left.
std::string describe(const Progress& progress);

struct RunControl {
  /// Where to keep a new run, so that it can be resumed and reported. It must not exist yet.
  std::filesystem::path run_file = {};
  /// With no `run_file`: keep it as the first free one of NAME-1.run, NAME-2.run, ...
  bool picks_run_file = false;
  /// A sampler of your own, in place of the job's method.
  Sampler* sampler = nullptr;
  /// Called often, on the thread that runs the job. Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress = {};
  /// Interrupts the run from any thread. An interrupted run returns its estimates so far.
  std::stop_token stop = {};
  /// For a new run of a solver: an earlier run file, whose calls are not made again.
  std::filesystem::path reuse = {};
  /// For a resumed run: a copy of the job's folder, to be used in its place. It is not checked.
  std::filesystem::path folder = {};
  /// The seconds that count towards a time limit, if not those since this call began. It is asked
  /// often, on the thread that runs the job.
  std::function<double()> clock = {};
};

}  // namespace dicemill
