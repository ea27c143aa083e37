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

/// The hosts, and how to reach them.
struct SshTargets {
  std::vector<std::string> hosts;
  SshOptions ssh;
  /// How many hosts at a time. By default, a jump host's sshd refuses some logins beyond ten.
  std::size_t parallel = 10;
  /// Called when a host is done, by one thread at a time.
  std::function<void(const HostOutcome&)> report;
};

/// Makes sure that each host runs one worker of this build, and waits for it to join. Throws an
/// InputError, before any host is contacted, unless the token is a worker's.
void start_remote_workers(const SshTargets& targets, const Token& token,
                          const std::vector<std::string>& worker_flags);

/// Stops the workers that `start_remote_workers` started.
void stop_remote_workers(const SshTargets& targets);

}  // namespace dicemill
