#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace dicemill {

/// A cell and where it stands, counted from 1.
struct CellAt {
  std::size_t row = 0;
  std::size_t column = 0;
  std::string text;
};

/// Throws an InputError that reads "file:row: row R, column C: complaint".
[[noreturn]] void fail_at(std::string_view file, const CellAt& cell, std::string_view complaint);

/// Watches a table's numbers, so that "1,234" is read as a decimal only if it has to be one.
class DecimalMarks {
 public:
  void note(const std::string& number, std::size_t row, std::size_t column);

  [[nodiscard]] bool saw_any() const { return point_.first || comma_.first; }

  /// Throws an InputError if points and commas are mixed, or might all group thousands.
  void check(std::string_view file, char separator) const;

 private:
  struct Mark {
    std::optional<CellAt> first;
    bool surely_decimal = false;
  };

  Mark point_;
  Mark comma_;
};

}  // namespace dicemill
