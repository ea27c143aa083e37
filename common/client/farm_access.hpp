#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "common/base/log.hpp"
#include "common/client/private_farm.hpp"

namespace dicemill {

/// The farm that a token or @FILE names, or else DICEMILL_FARM; nothing if that is empty.
std::optional<Token> named_farm(const std::optional<std::string>& option);
/// Its text, which is empty if there is no farm.
std::string named_token_text(const std::optional<std::string>& option);

/// Where a submitter's jobs go: to the farm of a token, or else to private farms on this machine,
/// which are started when a job first needs them. Any thread may use it.
struct FarmAccess {
  /// Starts the one with this kind of device, as DeviceOptions names it, unless it is running.
  std::shared_ptr<PrivateFarm> private_farm(const std::string& device);

  std::optional<Token> token;
  DeviceOptions devices;
  /// The `dicemill` program.
  fs::path program;
  /// For notes to the user.
  Log tell = log_nothing;
  /// As in FarmOptions.
  std::function<std::shared_ptr<void>(const fs::path&, bool is_remote)> ready_python;

  std::mutex mutex = {};
  std::map<std::string, std::shared_ptr<PrivateFarm>> started = {};
};

}  // namespace dicemill
