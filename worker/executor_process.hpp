#pragma once

#include <optional>
#include <string>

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
