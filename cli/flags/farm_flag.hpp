#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags/flags.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/device_options.hpp"
#include "common/protocol/token.hpp"
#include "dicemill/farm.hpp"

namespace dicemill {

/// `--farm TOKEN|@FILE`, with DICEMILL_FARM in its place if it is not given. Cheap to copy.
class FarmFlag {
 public:
  explicit FarmFlag(Flags& flags);

  /// Whether `--farm` itself was typed.
  [[nodiscard]] bool given() const { return value_->has_value(); }
  /// Nothing if no farm is named. Throws an InputError if the token is unusable.
  [[nodiscard]] std::optional<Token> find() const;
  /// As `find`, but naming no farm is an InputError too, which suggests a token of this role.
  [[nodiscard]] Token require(Role suggested) const;
  /// For a command that takes `--local` and can use this machine's devices.
  [[nodiscard]] FarmOptions options(bool local, const DeviceOptions& devices) const;
  /// For a command that needs a farm.
  [[nodiscard]] FarmOptions required_options(Role suggested) const;
  /// Each @FILE that the flag or the variable names, used or not.
  [[nodiscard]] std::vector<fs::path> files() const;

 private:
  const std::optional<std::string>* value_;
};

}  // namespace dicemill
