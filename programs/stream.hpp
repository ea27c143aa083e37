#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

// The messages between a runner and a serving program, as docs/guide/serve.md has them.

namespace dicemill {

inline constexpr std::string_view points_greeting = "points1\n";
/// Of a program that can also tally, and can fail at a point and go on.
inline constexpr std::string_view reporting_greeting = "points2\n";
/// Of one that does so too, and whose answers depend on which points share a request.
inline constexpr std::string_view grouping_greeting = "points3\n";
inline constexpr std::string_view tasks_greeting = "tasks 1\n";
/// For a task, and for an answer.
inline constexpr std::uint64_t largest_served_bytes = std::uint64_t{128} << 20U;

struct MessageHead {
  /// An answer repeats its request's.
  std::uint64_t number = 0;
  std::uint64_t size = 0;
};

inline void append_message(std::string& stream, std::uint64_t number, std::string_view body) {
  const MessageHead head{number, body.size()};
  stream.append(reinterpret_cast<const char*>(&head), sizeof head).append(body);
}

inline std::optional<MessageHead> first_head(std::string_view stream) {
  std::array<std::uint64_t, 2> words{};
  if (stream.size() < sizeof words) return std::nullopt;
  std::memcpy(words.data(), stream.data(), sizeof words);
  return MessageHead{words[0], words[1]};
}

/// Removes the first message and returns its body, if all of it is there.
inline std::optional<std::string_view> take_message(std::string_view& stream) {
  const auto head = first_head(stream);
  if (!head || head->size > stream.size() - sizeof *head) return std::nullopt;
  const std::string_view body = stream.substr(sizeof *head, head->size);
  stream.remove_prefix(sizeof *head + body.size());
  return body;
}

}  // namespace dicemill
