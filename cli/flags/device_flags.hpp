#pragma once

#include <optional>
#include <string>

#include "cli/flags/flags.hpp"
#include "common/protocol/device_options.hpp"

namespace dicemill {

/// `--threads`, `--device` and `--cpu-level`. Cheap to copy.
class DeviceFlags {
 public:
  explicit DeviceFlags(Flags& flags);

  /// Throws an InputError for a value that makes no sense.
  [[nodiscard]] DeviceOptions options() const;

 private:
  const std::optional<std::string>* threads_;
  const std::optional<std::string>* device_;
  const std::optional<std::string>* cpu_level_;
};

}  // namespace dicemill
