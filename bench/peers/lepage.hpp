#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/base/os/process.hpp"

namespace dicemill {

/// Runs a script of bench/peers that uses Lepage's vegas, and returns the JSON that it prints.
/// Nothing if the `python3` on the PATH has no vegas.
inline std::optional<nlohmann::json> run_lepage(const std::string& script,
                                                std::vector<std::string> arguments = {}) {
  static const bool is_installed =
      run_command({.arguments = {"python3", "-c", "import vegas"}}).exit.succeeded();
  if (!is_installed) return std::nullopt;
  arguments.insert(arguments.begin(), {"python3", DICEMILL_SOURCE_DIR "/bench/peers/" + script});
  const Finished finished = run_command({.arguments = arguments});
  if (!finished.exit.succeeded()) throw Error("{} failed: {}", script, finished.err);
  return nlohmann::json::parse(finished.out);
}

}  // namespace dicemill
