#pragma once

#include <functional>
#include <optional>

#include "common/base/log.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/device_options.hpp"
#include "common/protocol/token.hpp"
#include "dicemill/job.hpp"
#include "dicemill/result.hpp"
#include "sampler/run/run.hpp"

// The way in for the commands and the library alike. Both functions throw an InputError before any
// work is done, or an Error if the model, the farm or the run file fails.

namespace dicemill {

struct LaunchOptions {
  /// Without one, a private farm of `devices` is started from `program`.
  std::optional<Token> farm;
  DeviceOptions devices;
  /// The `dicemill` program. Empty: the one that is running.
  fs::path program;
  /// The caller's own. Null: the job's method or command.
  Sampler* sampler = nullptr;
  /// Called often. Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress = [](const Progress&) { return true; };
  Log tell = log_nothing;
  /// While this descriptor is readable, `on_progress` is called without delay.
  int wake = -1;
};

/// Where a new run is kept. By default, nowhere.
struct RunFileChoice {
  /// It must not exist yet.
  fs::path path;
  /// With no path: take the first free one of NAME-1.run, NAME-2.run, ... in the current folder.
  bool picks_name = false;
};

JobResult start_job(const Job& job, const RunFileChoice& run_file, const LaunchOptions& options);

/// `changes` may tighten the targets, enlarge the budget, and set a time limit for this call.
JobResult resume_job(const fs::path& run_file, const Goal& changes, const LaunchOptions& options);

}  // namespace dicemill
