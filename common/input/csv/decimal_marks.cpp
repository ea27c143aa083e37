#include "common/input/csv/decimal_marks.hpp"

#include "common/base/error.hpp"
#include "common/input/csv/cells.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {

void fail_at(std::string_view file, const CellAt& cell, std::string_view complaint) {
  throw InputError("{0}:{1}: row {1}, column {2}: {3}", file, cell.row, cell.column, complaint);
}

void DecimalMarks::note(const std::string& number, std::size_t row, std::size_t column) {
  const std::size_t at = number.find_first_of(".,");
  if (at == std::string::npos) return;
  Mark& mark = number[at] == '.' ? point_ : comma_;
  if (!mark.first) mark.first = CellAt{row, column, number};
  mark.surely_decimal = mark.surely_decimal || !may_group_thousands(number);
}

void DecimalMarks::check(std::string_view file, char separator) const {
  if (point_.first && comma_.first) {
    fail_at(file, *comma_.first,
            fmt::format("{} has a comma, but {} in row {} has a point; use one decimal mark, and "
                        "no thousands separators",
                        in_quotes(comma_.first->text), in_quotes(point_.first->text),
                        point_.first->row));
  }
  // Spreadsheets separate with semicolons where the comma is the decimal mark.
  const Mark& foreign = separator == ';' ? point_ : comma_;
  if (foreign.first && !foreign.surely_decimal) {
    fail_at(file, *foreign.first,
            fmt::format("{0} may be a decimal or a number in the thousands; remove thousands "
                        "separators, or write {1}0 if it is a decimal",
                        in_quotes(foreign.first->text), foreign.first->text));
  }
}

}  // namespace dicemill
