#include "common/input/table_parser.hpp"

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/input/plain_text.hpp"
#include "common/input/table_cells.hpp"

namespace dicemill {
namespace {

using Cells = std::vector<std::string>;

// In this order, because a comma may be a decimal mark, and a space may be padding.
constexpr std::string_view separators = ";\t, ";

bool is_number(const std::string& cell) { return cell_number(cell).has_value(); }
bool is_filled(const std::string& cell) { return !cell.empty(); }

std::size_t leading_empties(const Cells& cells) {
  return static_cast<std::size_t>(std::find_if(cells.begin(), cells.end(), is_filled) -
                                  cells.begin());
}

std::size_t filled_width(const Cells& cells) {
  return static_cast<std::size_t>(cells.rend() -
                                  std::find_if(cells.rbegin(), cells.rend(), is_filled));
}

// The index of the first cell that keeps these from being a row of data.
std::optional<std::size_t> first_flaw(const Cells& cells) {
  const std::size_t width = filled_width(cells);
  for (std::size_t i = leading_empties(cells); i < width; ++i) {
    if (!is_number(cells[i])) return i;
  }
  return std::nullopt;
}

// The separator that makes a row of numbers of the line, or else the likeliest one.
char guess_separator(std::string_view line) {
  std::optional<char> likeliest;
  for (const char separator : separators) {
    if (trimmed(line).find(separator) == std::string_view::npos) continue;
    if (!first_flaw(split_cells(line, separator))) return separator;
    if (!likeliest) likeliest = separator;
  }
  return likeliest.value_or(',');
}

bool looks_like_data(const Cells& cells) {
  return std::any_of(cells.begin(), cells.end(), is_number) ||
         std::all_of(cells.begin(), cells.end(), [](const std::string& cell) {
           return cell.empty() || resembles_number(cell);
         });
}

std::string complaint_about(const std::string& cell) {
  if (cell.empty()) return "the cell is empty; fill it in, or remove its row or column";
  return fmt::format(
      "{} is not a finite number; write one such as 1234.5, with no unit or "
      "thousands separator, or put # before a row that is no data",
      in_quotes(cell));
}

}  // namespace

TableParser::TableParser(std::string file, std::size_t cells_left)
    : file_(std::move(file)), cells_left_(cells_left) {}

void TableParser::add_line(std::string_view line) {
  ++row_;
  line = without_comment(line);
  if (line == R"("")" && quoted_empty_row_ == 0) quoted_empty_row_ = row_;
  if (line.find_first_not_of(" \t,;\"") == std::string_view::npos) return;
  if (first_row_ == 0) {
    add_line_above_data(line);
  } else {
    add_row(split_cells(line, separator_));
  }
}

void TableParser::add_line_above_data(std::string_view line) {
  if (const auto declared = declared_separator(line)) {
    declared_separator_ = declared;
    return;
  }
  separator_ = declared_separator_ ? *declared_separator_ : guess_separator(line);
  const Cells cells = split_cells(line, separator_);
  if (filled_width(cells) > 0 && !first_flaw(cells)) {
    check_headings(separator_);
    start_data(cells);
    add_row(cells);
    return;
  }
  headings_.push_back({row_, std::string(line)});
  quoted_empty_row_ = 0;
  heading_bytes_ += sizeof(Heading) + line.size();
  if (heading_bytes_ > limits::table_line_bytes) finish();  // which says why no data has begun
}

// Titles may hold numbers, but only above a header: below the last line of plain words, a line
// that is partly numbers is data with a mistake in it.
void TableParser::check_headings(std::optional<char> separator) const {
  std::optional<CellAt> flaw;
  for (const auto& heading : headings_) {
    const Cells cells =
        split_cells(heading.text, separator ? *separator : guess_separator(heading.text));
    const auto column = first_flaw(cells);
    if (!looks_like_data(cells)) {
      flaw.reset();
    } else if (!flaw && column) {
      flaw = CellAt{heading.row, *column + 1, cells[*column]};
    }
  }
  if (flaw) fail_at(file_, *flaw, complaint_about(flaw->text));
}

void TableParser::start_data(const Cells& cells) {
  first_row_ = row_;
  first_row_cells_ = cells.size();
  margin_ = leading_empties(cells);
  table_.columns = filled_width(cells) - margin_;
  if (headings_.empty() || separator_ == ' ') return;

  const Cells header = split_cells(headings_.back().text, separator_);
  if (table_.columns == 1) check_lone_header(header);
  if (header.size() == 1) {
    commas_look_decimal_ = true;
  } else {
    check_header_fits(header);
  }
}

// In a single column, no number beside it gives a bad first value away.
void TableParser::check_lone_header(const Cells& header) const {
  if (margin_ >= header.size()) return;
  const std::size_t row = headings_.back().row;
  const bool under_another = headings_.size() > 1 && headings_.rbegin()[1].row + 1 == row;
  const Cells words = split_cells(header[margin_], ' ');
  if (under_another || std::any_of(words.begin(), words.end(), is_number)) {
    fail_at(file_, {row, margin_ + 1},
            fmt::format("{} may be a header or a bad value; write a number, or put # before it",
                        in_quotes(header[margin_])));
  }
}

void TableParser::check_header_fits(const Cells& header) const {
  const std::size_t width = margin_ + table_.columns;
  if (header.size() < width) {
    throw InputError(
        "{}:{}: the header has {} columns, but row {} has {}; look for decimal commas or thousands "
        "separators, or put # before the header",
        file_, headings_.back().row, header.size(), row_, width);
  }
  if (filled_width(header) == width) check_first_row_fills(leading_empties(header));
  if (filled_width(header) > width) check_first_row_fills(width);
}

// Empty cells around the first row pass as padding, until another row makes use of their column.
void TableParser::check_first_row_fills(std::size_t index) const {
  if (index < margin_ || (index >= margin_ + table_.columns && index < first_row_cells_)) {
    fail_at(file_, {first_row_, index + 1}, complaint_about(""));
  }
}

void TableParser::check_width(const Cells& cells) const {
  check_first_row_fills(leading_empties(cells));
  check_first_row_fills(filled_width(cells) - 1);
  const std::size_t expected = margin_ + table_.columns;
  const std::size_t width = std::max(filled_width(cells), std::min(cells.size(), expected));
  if (width == expected) return;
  const bool may_be_decimal = separator_ == ',' && !marks_.saw_any();
  fail_at(file_, {row_, std::min(width, expected) + 1},
          fmt::format("the row has {} {}, but row {} has {}; give every row the same number{}",
                      width, width == 1 ? "cell" : "cells", first_row_, expected,
                      may_be_decimal ? " (decimal commas need sep=; as the first line)" : ""));
}

void TableParser::add_row(const Cells& cells) {
  if (filled_width(cells) == 0) return;
  if (table_.cells.size() + table_.columns > cells_left_) {
    throw InputError("{}:{}: the job's tables pass the limit of {} cells in all; use fewer rows",
                     file_, row_, limits::table_cells);
  }
  for (std::size_t i = margin_; i < std::min(cells.size(), margin_ + table_.columns); ++i) {
    const auto number = cell_number(cells[i]);
    if (!number) fail_at(file_, {row_, i + 1}, complaint_about(cells[i]));
    marks_.note(cells[i], row_, i + 1);
    table_.cells.push_back(*number);
  }
  check_width(cells);
  if (table_.columns == 2 && cells[margin_ + 1].size() > 1 && cells[margin_ + 1].front() == '0') {
    commas_look_decimal_ = true;
  }
}

// One column with decimal commas is also a valid file of two columns of whole numbers. What gives
// it away is a header with one name, or a cell such as the 05 of 0,05.
void TableParser::check_for_split_decimals() const {
  if (separator_ == ',' && !declared_separator_ && table_.columns == 2 && !marks_.saw_any() &&
      commas_look_decimal_) {
    throw InputError(
        "{}:{}: the rows may be two columns, or one with decimal commas; add a first line that "
        "reads 'sep=,' for two columns or 'sep=;' for one",
        file_, first_row_);
  }
}

Table TableParser::finish() {
  if (first_row_ == 0) {
    check_headings(declared_separator_);
    throw InputError(
        "{}:1: the table has no row of numbers; add some, with commas, semicolons, tabs or spaces "
        "between the columns",
        file_);
  }
  if (table_.columns == 1 && quoted_empty_row_ != 0) {
    fail_at(file_, {quoted_empty_row_, 1}, complaint_about(""));
  }
  marks_.check(file_, separator_);
  check_for_split_decimals();
  return std::move(table_);
}

}  // namespace dicemill
