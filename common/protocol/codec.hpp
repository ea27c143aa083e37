#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.hpp"
#include "common/protocol/messages.hpp"

namespace dicemill::wire {

inline constexpr std::size_t largest_message = std::size_t{256} << 20U;
/// A chunk and its envelope fit; the broker hangs up on anything larger.
inline constexpr std::size_t largest_frame = 2 * chunk_size;
/// The limits on the messages of which a connection has brought only some parts so far.
inline constexpr std::size_t most_unfinished = 1024;
inline constexpr std::size_t largest_unfinished = 2 * largest_message;

/// Bytes that are not a message.
class Malformed : public Error {
 public:
  using Error::Error;
};

/// A message of another version of the protocol.
class OtherVersion : public Malformed {
 public:
  explicit OtherVersion(std::uint64_t their_version)
      : Malformed("it speaks protocol {}, and dicemill {} speaks protocol {}", their_version,
                  DICEMILL_VERSION, version) {}
};

std::string encode(const Message& message);

/// Checks every field, and throws a Malformed. Takes memory in proportion to the bytes.
Message decode(std::string_view bytes);

/// Its name on the wire, such as "lease".
std::string_view type_name(const Message& message);
/// "tasks", "results", "files" or "control".
std::string_view channel_name(const Message& message);

/// Whether this is a relative path with no way out of its folder.
bool is_safe_name(std::string_view name);

/// Hands `send` the encoded message, or its Parts if it is too large for one frame. Stops and
/// returns false as soon as `send` does.
bool send_in_frames(const Message& message, const std::function<bool(std::string_view)>& send);

/// Whether its receiver owes a PartTaken.
inline bool wants_answer(const Part& part) { return part.stream != 0 && !part.abandoned; }

/// Puts one connection's Parts together again.
class Assembler {
 public:
  /// Returns the message that this part completes. Throws a Malformed.
  std::optional<Message> add(const Part& part);

 private:
  std::map<std::uint64_t, std::string> streams_;
  std::size_t size_ = 0;
};

}  // namespace dicemill::wire
