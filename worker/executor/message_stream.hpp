#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/base/os/descriptor.hpp"
#include "common/protocol/messages.hpp"
#include "common/protocol/transport/waiting.hpp"

namespace dicemill {

/// Messages over a stream socket, each after its length. Calls wait only if the socket is blocking:
/// an executor's end is, and the worker's is not.
class MessageStream {
 public:
  explicit MessageStream(Descriptor socket) : socket_(std::move(socket)) {}

  void send(const wire::Message& message);
  /// Also writes what is still queued. Throws a Malformed. It reads ahead, so call it until it
  /// returns nothing before you wait.
  std::optional<wire::Message> receive();
  /// Whether `receive` has met the end of the stream.
  [[nodiscard]] bool ended() const { return ended_; }
  void add_to(Waiting& waiting) const;

 private:
  void flush();
  bool fill(std::size_t size);

  Descriptor socket_;
  std::deque<std::string> outgoing_;
  std::size_t written_ = 0;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::size_t filled_ = 0;
  bool ended_ = false;
};

}  // namespace dicemill
