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
  /// For connecting, and for each wait on the host. A host that is silent for twice as long fails.
  std::chrono::seconds timeout{20};
};

/// One call of a function of on_host.sh.
struct HostTask {
  std::vector<std::string> call;
  /// The program to install. It is called only if the host does not have it yet.
  std::function<std::string_view()> archive;
};

/// Runs the task over one connection, sending the script and archive as ssh's input. Returns what
/// the host reports, or throws an Error with the cause.
std::string run_over_ssh(const std::string& host, const SshOptions& options, const HostTask& task);

}  // namespace dicemill
