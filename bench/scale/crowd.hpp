#pragma once

#include <future>
#include <string>
#include <string_view>

#include "common/base/os/process.hpp"
#include "common/protocol/token.hpp"

namespace dicemill::scale {

/// What a connection answers for the data that it got: their first bytes, and a hash of the rest.
std::string receipt_for(std::string_view data);
inline constexpr std::size_t stamp_bytes = 8;

/// Workers with the tag "crowd" that compute nothing, each on a connection of its own, all served
/// by one thread. A lease's result is the receipt for its one input, or else for its payload.
class Crowd {
 public:
  Crowd(const Token& token, std::size_t count);
  ~Crowd() { stop_.write_end = Descriptor(); }

  /// Throws what has ended the thread, if anything has.
  void check();

 private:
  Pipe stop_;
  std::future<void> serving_;
};

}  // namespace dicemill::scale
