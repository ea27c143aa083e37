#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "worker/message_stream.hpp"

namespace dicemill {

/// An executor as its worker sees it. No call waits, except the destructor of one still alive.
class ExecutorProcess {
 public:
  /// Sets the command's descriptors. Throws an Error if it cannot be started.
  explicit ExecutorProcess(Command command);

  void send(const wire::Message& message) { stream_.send(message); }
  std::optional<wire::Message> receive();

  /// The root of `processes`.
  [[nodiscard]] pid_t pid() const { return child_.id(); }
  /// The executor and all that descend from it; none once it was killed.
  [[nodiscard]] std::vector<pid_t> processes() const;
  /// Freezes them all, within moments, until `resume`. They can still be killed.
  void stop();
  void resume();

  /// Nothing more is received from it.
  void kill();
  /// Once it has died, and all that it sent was received: how, and the last that it printed.
  std::optional<std::string> death();

  void add_to(Waiting& waiting) const;

 private:
  ExecutorProcess(Command command, std::pair<Descriptor, Descriptor> sockets);
  void read_printed();

  MessageStream stream_;
  Pipe printing_;
  Child child_;
  std::string printed_;
  std::optional<TimePoint> killed_;
};

}  // namespace dicemill
