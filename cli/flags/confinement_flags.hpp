#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags/flags.hpp"
#include "worker/confinement.hpp"

namespace dicemill {

/// `--no-sandbox`, `--allow-read`, `--memory`, `--scratch` and `--cache`. Cheap to copy.
class ConfinementFlags {
 public:
  explicit ConfinementFlags(Flags& flags);

  /// Throws an InputError for a value that makes no sense, and an Error if the sandbox is wanted
  /// and cannot be had.
  [[nodiscard]] Confinement options() const;
  /// The same, whether or not the sandbox can be had.
  [[nodiscard]] Confinement as_given() const;

 private:
  const bool* no_sandbox_;
  const std::vector<std::string>* allow_read_;
  const std::optional<std::string>* memory_;
  const std::optional<std::string>* scratch_;
  const std::optional<std::string>* cache_;
};

}  // namespace dicemill
