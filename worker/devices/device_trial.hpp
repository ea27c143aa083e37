#pragma once

#include <optional>
#include <string>

#include "worker/executor/executor_process.hpp"
#include "worker/executor/executor_settings.hpp"

namespace dicemill {

struct TrialOptions {
  /// The self-test takes seconds. Without it, an OpenCL device only runs a kernel of one line.
  bool self_test = false;
  /// The self-test's compiled model, where executors may read it. Empty for the built-in one.
  fs::path cpu_code;
};

struct TrialResult {
  /// Why the device cannot be used; empty if it can.
  std::string failure;
  /// A hash of the self-test's results.
  std::string fingerprint;
  double samples_per_second = 0;
};

/// Tests a device in an executor, confined as it would be for a job.
class DeviceTrial {
 public:
  /// `program` is `dicemill`.
  DeviceTrial(const fs::path& program, const ExecutorSettings& settings,
              const TrialOptions& options = {});

  /// Nothing while it still runs.
  std::optional<TrialResult> poll();
  void add_to(Waiting& waiting) const;
  /// Waits for the result.
  TrialResult finish();

 private:
  [[nodiscard]] TrialResult failed(const std::string& cause) const;

  bool is_sandboxed_;
  bool uses_opencl_;
  Duration patience_;
  TimePoint deadline_;
  ExecutorProcess executor_;
};

/// What the executor of a DeviceTrial does. `trial` is the text that follows its `--trial`.
[[noreturn]] void run_device_trial(const ExecutorSetup& setup, const std::string& trial);

}  // namespace dicemill
