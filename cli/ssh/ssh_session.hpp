#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicemill {

struct SshOptions {
  /// In place of ~/.ssh/config.
  std::optional<std::string> config;
  /// For connecting, and for each wait on the host. One that is silent for twice this is given up.
  std::chrono::seconds patience{20};
};

/// One call of a function of on_host.sh.
struct HostTask {
  std::vector<std::string> call;
  /// Asked only if the host wants it.
  std::function<std::string_view()> archive;
};

/// Runs the errand over one connection, on which all of it travels as input. Returns what the host
/// reports, or throws an Error with the cause.
std::string visit_over_ssh(const std::string& host, const SshOptions& options,
                           const HostTask& errand);

}  // namespace dicemill
