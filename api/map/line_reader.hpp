#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "programs/map_format.hpp"

namespace dicemill {

/// Cuts what a descriptor yields into lines, without their LF or CRLF and without a BOM.
class LineReader {
 public:
  /// What Linux allows for one argument.
  static constexpr std::size_t longest_line = (128U << 10U) - 1;

  /// `name` is for messages.
  LineReader(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  /// The next line of those read. Throws an InputError if it is too long.
  std::optional<MapLine> next();
  /// Reads once, which waits if there is nothing to read.
  void read_more();

  /// Whether there is no more to read. `next` may still have lines.
  [[nodiscard]] bool at_end() const { return at_end_; }
  /// How many lines `next` has given.
  [[nodiscard]] std::uint64_t lines() const { return lines_; }
  /// The bytes of the line that `next` gave last if no newline ended it, or else 0.
  [[nodiscard]] std::size_t unended_bytes() const { return unended_bytes_; }

 private:
  int descriptor_;
  std::string name_;
  std::string buffer_;
  std::size_t used_ = 0;
  std::uint64_t lines_ = 0;
  std::size_t unended_bytes_ = 0;
  bool at_end_ = false;
};

}  // namespace dicemill
