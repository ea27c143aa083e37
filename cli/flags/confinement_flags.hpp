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
  /// A worker bounds each device's jobs together. The sampler service bounds each job, and has no
  /// `--cache`.
  enum class Use : bool { worker, sampler };
  explicit ConfinementFlags(Flags& flags, Use use = Use::worker);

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

/// Leaves the bound as it is if nothing was typed. Throws an InputError.
void read_bound(const std::optional<std::string>& typed, std::string_view flag,
                std::uint64_t& bound);

}  // namespace dicemill
