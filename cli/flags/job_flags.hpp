#pragma once

#include <functional>

#include "cli/flags/device_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/run/start.hpp"

namespace dicemill {

/// The flags that `run`, `integrate` and `resume` share, and the run that they describe. Cheap to
/// copy.
class JobFlags {
 public:
  /// For `resume`, the flags that change a job are hidden, and taken only to be refused.
  enum class Use : bool { start, resume };
  explicit JobFlags(Flags& flags, Use use = Use::start);

  [[nodiscard]] JobOverrides overrides() const { return overrides_(); }

  // These run the job, print its result, and return the exit status.
  [[nodiscard]] int start(const Job& job, bool always_keeps_run_file) const;
  [[nodiscard]] int resume(const fs::path& run_file) const;

 private:
  /// Nothing for a private farm.
  [[nodiscard]] std::optional<Token> farm() const;
  int launch(const std::function<JobResult(const LaunchOptions&)>& run) const;

  std::function<JobOverrides()> overrides_;
  const std::optional<std::string>* run_file_;
  const bool* json_;
  const bool* csv_;
  FarmFlag farm_;
  const bool* local_;
  DeviceFlags devices_;
};

}  // namespace dicemill
