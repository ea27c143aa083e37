#pragma once

#include <functional>

#include "cli/device_flags.hpp"
#include "cli/farm_flag.hpp"
#include "sampler/job_file.hpp"

namespace dicemill {

/// The flags that `run` and `integrate` share, and the run that they describe. Cheap to copy.
class JobFlags {
 public:
  explicit JobFlags(Flags& flags);

  [[nodiscard]] JobOverrides overrides() const { return overrides_(); }

  /// Runs the job, prints its result, and returns the exit status.
  [[nodiscard]] int run(const Job& job) const;

 private:
  /// Nothing for a private farm.
  [[nodiscard]] std::optional<Token> farm() const;

  std::function<JobOverrides()> overrides_;
  const bool* json_;
  FarmFlag farm_;
  const bool* local_;
  DeviceFlags devices_;
};

}  // namespace dicemill
