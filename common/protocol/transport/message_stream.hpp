#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/base/os/descriptor.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/transport/waiting.hpp"

namespace dicemill {

/// Messages over a stream socket, each after its length. Calls wait only if the socket is blocking:
/// an executor's end is, and the worker's is not.
class MessageStream {
 public:
  explicit MessageStream(Descriptor socket, std::size_t longest = wire::largest_message)
      : socket_(std::move(socket)), longest_(longest) {}

  void send(const wire::Message& message);
  /// Also writes what is still queued. Throws a Malformed. It reads ahead, so call it until it
  /// returns nothing before you wait.
  std::optional<wire::Message> receive();
  // The same for messages as they are encoded. The bytes hold until the next call.
  void send_frame(std::string bytes);
  std::optional<std::string_view> receive_frame();
  [[nodiscard]] bool is_sending() const { return !outgoing_.empty(); }
  /// Whether `receive` has met the end of the stream.
  [[nodiscard]] bool ended() const { return ended_; }
  void add_to(Waiting& waiting) const;

 private:
  void flush();
  bool fill(std::size_t size);

  Descriptor socket_;
  std::size_t longest_;
  std::deque<std::string> outgoing_;
  std::size_t written_ = 0;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::size_t filled_ = 0;
  bool ended_ = false;
};

Descriptor never_blocking(Descriptor socket);

}  // namespace dicemill
