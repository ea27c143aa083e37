#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dicemill {

/// Keeps the last line that is not blank, of text of any length that comes in pieces.
class LastLine {
 public:
  /// Room for the most outputs, at 64 bytes each.
  static constexpr std::size_t longest = std::size_t{1} << 18U;

  void add(std::string_view text);
  /// Of a longer line, one byte more than `longest`.
  [[nodiscard]] const std::string& line() const;

 private:
  std::string ended_;
  std::string open_;
};

/// Reads finite numbers as C, Fortran and Python print them. Throws an Error whose message goes on
/// from the program's name, unless the line holds just `count` of them.
std::vector<double> numbers_in_line(std::string_view line, std::size_t count,
                                    bool allows_minus_infinity = false);

}  // namespace dicemill
