#pragma once

#include <functional>

#include "cli/flags/device_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/flags/result_flags.hpp"
#include "dicemill/farm.hpp"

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
  [[nodiscard]] int start(Job job, bool always_keeps_run_file) const;
  [[nodiscard]] int resume(const fs::path& run_file) const;

 private:
  int run_and_print(const std::function<JobResult(Farm&, RunControl)>& run) const;

  std::function<JobOverrides()> overrides_;
  const std::optional<std::string>* run_file_;
  const std::optional<std::string>* reuse_;
  ResultFlags result_;
  FarmFlag farm_;
  const bool* local_;
  DeviceFlags devices_;
};

/// The flags that change a job. What is returned reads them, once they are parsed.
std::function<JobOverrides()> declare_overrides(Flags& flags, JobFlags::Use use);

}  // namespace dicemill
