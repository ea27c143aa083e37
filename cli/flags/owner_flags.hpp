#pragma once

#include "cli/flags/flags.hpp"
#include "worker/owner/settings.hpp"

namespace dicemill {

/// The flags that say when a worker gives way to its machine's owner. Cheap to copy.
class OwnerFlags {
 public:
  explicit OwnerFlags(Flags& flags);

  /// Throws an InputError for a value that makes no sense.
  [[nodiscard]] OwnerSettings settings(bool dedicated) const;

 private:
  const std::vector<std::string>* ignored_;
  const std::vector<std::string>* hours_;
  const std::optional<std::string>* retake_after_;
  const std::optional<std::string>* input_idle_;
  const std::optional<std::string>* hand_back_after_;
  const std::optional<std::string>* folder_;
};

/// Sets `duration` if the flag was typed. Throws an InputError unless it is from 10 ms to 30 days.
void read_duration(const std::optional<std::string>& typed, std::string_view flag,
                   Duration& duration);

}  // namespace dicemill
