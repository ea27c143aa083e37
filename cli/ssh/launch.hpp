#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "cli/ssh/ssh_session.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

struct HostOutcome {
  std::string host;
  bool succeeded = false;
  std::string text;
};

/// Where to go, and how.
struct SshTargets {
  std::vector<std::string> hosts;
  SshOptions ssh;
  /// From ten logins at once, a jump host's sshd starts to turn some away.
  std::size_t at_once = 10;
  /// Called as each host is done with, by one thread at a time.
  std::function<void(const HostOutcome&)> report;
};

/// Sees that each host runs one worker of this very build, and that it has joined. Throws an
/// InputError, before any host is visited, unless the token is a worker's.
void launch_workers(const SshTargets& tour, const Token& token,
                    const std::vector<std::string>& worker_flags);

/// Stops the workers that `launch_workers` started.
void stop_launched_workers(const SshTargets& tour);

}  // namespace dicemill
