#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/os/process.hpp"
#include "common/base/os/process_tree.hpp"
#include "common/protocol/transport/message_stream.hpp"
#include "worker/sandbox/supervisor.hpp"

namespace dicemill {

/// An executor as its worker sees it. No call waits, except the destructor of one still alive.
class ExecutorProcess {
 public:
  /// Sets the command's descriptors. Throws an Error if it cannot be started.
  explicit ExecutorProcess(Command command);
  ExecutorProcess(const ExecutorProcess&) = delete;
  ExecutorProcess& operator=(const ExecutorProcess&) = delete;
  ~ExecutorProcess();

  void send(const wire::Message& message) { stream_.send(message); }
  std::optional<wire::Message> receive();

  /// The executor's supervisor, which is its parent and the first of `processes`.
  [[nodiscard]] pid_t pid() const { return child_.id(); }
  /// The supervisor, the executor and all that descend from it; none once it was killed.
  [[nodiscard]] std::vector<pid_t> processes() const;
  /// Freezes all but the supervisor, within moments, until `resume`. They can still be killed.
  void stop();
  void resume();

  /// Sends SIGTERM to its commands, and kills it once they have ended or the grace period is over;
  /// at once if there are none. Nothing more is received from it. The destructor does this too.
  void end();
  /// In place of `end`: the same, with no grace for its commands.
  void kill();
  /// Once it has died, and all that it sent was received: how, and the last that it printed.
  std::optional<std::string> death();

  void add_to(Waiting& waiting) const;

 private:
  ExecutorProcess(Command command, SocketPair sockets);
  void tell_supervisor(SupervisorOrder order) const;
  void read_printed();

  MessageStream stream_;
  Pipe printing_;
  SocketPair supervisor_;
  Child child_;
  mutable ProcessTree tree_{child_.id()};
  std::string printed_;
  std::optional<TimePoint> killed_;
};

}  // namespace dicemill
