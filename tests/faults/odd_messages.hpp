#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/protocol/messages.hpp"

namespace dicemill {

/// Makes well-formed messages with odd values: zeros, extremes, strange text, and just enough of
/// the numbers that the other side has used to get past its first checks.
class OddMessages {
 public:
  /// Only the lowest byte of each roll is used, so that a fuzzer's input can be the dice.
  using Dice = std::function<std::uint64_t()>;

  explicit OddMessages(Dice dice) : dice_(std::move(dice)) {}

  /// Of any type.
  wire::Message any();
  /// Of one of these types.
  template <typename... Bodies>
  wire::Message one_of() {
    return fill(pick(std::vector<wire::Message>{Bodies{}...}));
  }
  /// Mostly of a type that the broker takes from this role, so that the session lasts a while.
  wire::Message from(Role role);
  /// The encoded message, cut short or with a few bytes changed.
  std::string damage(const wire::Message& message);

  /// Notes the message's job, batch and lease, to use them later.
  void hear(const wire::Message& message);
  /// Adds to the texts that fields are given.
  void allow_words(const std::vector<std::string>& words);

  /// Below `count`, which is at most 256.
  std::size_t roll(std::size_t count) { return (dice_() & 0xffU) % count; }

 private:
  class Filler;

  wire::Message fill(wire::Message message);
  template <typename Value>
  Value pick(const std::vector<Value>& values) {
    return values[roll(values.size())];
  }

  Dice dice_;
  std::map<std::string, std::uint64_t, std::less<>> heard_;
  std::vector<std::string> words_ = {"",
                                     "ada",
                                     "opencl:0:0",
                                     "yielding",
                                     "paused",
                                     "draining",
                                     "x86-64-v2",
                                     "\x1b[2J\xff",
                                     "{}%n",
                                     "../..",
                                     std::string(wire::longest_name, 'w')};
};

}  // namespace dicemill
