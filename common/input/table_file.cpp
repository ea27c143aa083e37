#include "common/input/table_file.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/text.hpp"
#include "common/input/csv/cells.hpp"
#include "common/input/csv/reader.hpp"
#include "common/input/npy.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {
namespace {

// In this order, because a comma may be a decimal mark, and a space may be padding.
constexpr std::string_view table_separators = ";\t, ";

bool is_number(const std::string& cell) { return cell_number(cell).has_value(); }
bool is_filled(const std::string& cell) { return !cell.empty(); }

std::size_t leading_empties(CsvReader::Cells cells) {
  return static_cast<std::size_t>(std::find_if(cells.begin(), cells.end(), is_filled) -
                                  cells.begin());
}

// The index of the first cell that keeps these from being a row of data.
std::optional<std::size_t> first_flaw(CsvReader::Cells cells) {
  const std::size_t width = filled_width(cells);
  for (std::size_t i = leading_empties(cells); i < width; ++i) {
    if (!is_number(cells[i])) return i;
  }
  return std::nullopt;
}

// Unless it is known, the separator that makes the line a row of numbers, or else the likeliest.
char separator_of(std::string_view line, std::optional<char> known) {
  if (known) return *known;
  std::optional<char> likeliest;
  for (const char separator : table_separators) {
    if (trimmed(line).find(separator) == std::string_view::npos) continue;
    if (!first_flaw(split_cells(line, separator))) return separator;
    if (!likeliest) likeliest = separator;
  }
  return likeliest.value_or(',');
}

bool looks_like_data(CsvReader::Cells cells) {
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

/// The first row of nothing but numbers settles the separator and the columns. The lines above it
/// are titles and headers, unless one looks like data with a mistake in it.
class TableReader final : CsvReader {
 public:
  TableReader(std::string name, std::size_t cells_left)
      : CsvReader(std::move(name), false), cells_left_(cells_left) {}

  Table read_table(const fs::path& path) {
    read(path);
    if (table_.columns == 1 && quoted_empty_row_ != 0) {
      fail_at(file(), {quoted_empty_row_, 1}, complaint_about(""));
    }
    check_for_split_decimals();
    return std::move(table_);
  }

 private:
  std::string_view strip_comment(std::string_view line) override {
    line = without_comment(line);
    if (line == R"("")" && quoted_empty_row_ == 0) quoted_empty_row_ = row();
    return line;
  }

  bool find_start(std::string_view line) override {
    const char between = separator_of(line, declared());
    const auto cells = split_cells(line, between);
    if (filled_width(cells) == 0 || first_flaw(cells)) {
      quoted_empty_row_ = 0;
      return false;
    }
    check_titles(between);
    first_row_ = row();
    first_row_cells_ = cells.size();
    margin_ = leading_empties(cells);
    table_.columns = filled_width(cells) - margin_;
    if (!titles().empty() && between != ' ')
      check_header(split_cells(titles().back().text, between));
    start_rows(between);
    add_row(cells);
    return true;
  }

  [[nodiscard]] bool is_data(Cells /*cells*/) const override { return true; }

  void add_row(Cells cells) override {
    if (filled_width(cells) == 0) return;
    if (table_.cells.size() + table_.columns > cells_left_) {
      throw InputError("{}:{}: the job's tables pass the limit of {} cells in all; use fewer rows",
                       file(), row(), limits::table_cells);
    }
    for (std::size_t i = margin_; i < std::min(cells.size(), margin_ + table_.columns); ++i) {
      const auto number = cell_number(cells[i]);
      if (!number) fail(i, complaint_about(cells[i]));
      note_number(cells[i], i);
      table_.cells.push_back(*number);
    }
    check_width(cells);
    if (table_.columns == 2 && cells[margin_ + 1].size() > 1 && cells[margin_ + 1].front() == '0') {
      commas_look_decimal_ = true;
    }
  }

  [[noreturn]] void refuse_titles() const override {
    check_titles(declared());
    throw InputError(
        "{}:1: the table has no row of numbers; add some, with commas, semicolons, tabs or spaces "
        "between the columns",
        file());
  }

  // Titles may hold numbers, but only above a header: below the last line of plain words, a line
  // that is partly numbers is data with a mistake in it.
  void check_titles(std::optional<char> between) const {
    std::optional<CellAt> flaw;
    for (const Title& title : titles()) {
      const auto cells = split_cells(title.text, separator_of(title.text, between));
      const auto column = first_flaw(cells);
      if (!looks_like_data(cells)) {
        flaw.reset();
      } else if (!flaw && column) {
        flaw = CellAt{title.row, *column + 1, cells[*column]};
      }
    }
    if (flaw) fail_at(file(), *flaw, complaint_about(flaw->text));
  }

  void check_header(Cells header) {
    if (table_.columns == 1) check_lone_header(header);
    if (header.size() == 1) {
      commas_look_decimal_ = true;
      return;
    }
    const std::size_t width = margin_ + table_.columns;
    if (header.size() < width) {
      throw InputError(
          "{}:{}: the header has {} columns, but row {} has {}; look for decimal commas or "
          "thousands separators, or put # before the header",
          file(), titles().back().row, header.size(), row(), width);
    }
    if (filled_width(header) == width) check_first_row_fills(leading_empties(header));
    if (filled_width(header) > width) check_first_row_fills(width);
  }

  // In a table of one column, a bad first value has no numbers beside it, and looks like a header.
  void check_lone_header(Cells header) const {
    if (margin_ >= header.size()) return;
    const std::size_t at = titles().back().row;
    const bool under_another = titles().size() > 1 && titles().rbegin()[1].row + 1 == at;
    if (under_another || std::ranges::any_of(split_cells(header[margin_], ' '), is_number)) {
      fail_at(file(), {at, margin_ + 1},
              fmt::format("{} may be a header or a bad value; write a number, or put # before it",
                          in_quotes(header[margin_])));
    }
  }

  // Empty cells around the first row pass as padding, until another row makes use of their column.
  void check_first_row_fills(std::size_t index) const {
    if (index < margin_ || (index >= margin_ + table_.columns && index < first_row_cells_)) {
      fail_at(file(), {first_row_, index + 1}, complaint_about(""));
    }
  }

  void check_width(Cells cells) const {
    check_first_row_fills(leading_empties(cells));
    check_first_row_fills(filled_width(cells) - 1);
    const std::size_t expected = margin_ + table_.columns;
    const std::size_t width = std::max(filled_width(cells), std::min(cells.size(), expected));
    if (width == expected) return;
    const bool may_be_decimal = separator() == ',' && !saw_decimal_mark();
    fail(std::min(width, expected),
         fmt::format("the row has {} {}, but row {} has {}; give every row the same number{}",
                     width, width == 1 ? "cell" : "cells", first_row_, expected,
                     may_be_decimal ? " (decimal commas need sep=; as the first line)" : ""));
  }

  // One column with decimal commas is also a valid file of two columns of whole numbers. What gives
  // it away is a header with one name, or a cell such as the 05 of 0,05.
  void check_for_split_decimals() const {
    if (separator() == ',' && !declared() && table_.columns == 2 && !saw_decimal_mark() &&
        commas_look_decimal_) {
      throw InputError(
          "{}:{}: the rows may be two columns, or one with decimal commas; add a first line that "
          "reads 'sep=,' for two columns or 'sep=;' for one",
          file(), first_row_);
    }
  }

  std::size_t cells_left_;
  std::size_t first_row_ = 0;
  /// Empty ones included.
  std::size_t first_row_cells_ = 0;
  /// Empty columns to the left of the data.
  std::size_t margin_ = 0;
  /// The first line below the titles that reads "", as an empty cell of a single column does.
  std::size_t quoted_empty_row_ = 0;
  /// Whether something suggests that "1,5" is one number rather than two.
  bool commas_look_decimal_ = false;
  Table table_;
};

}  // namespace

Table read_table_file(const fs::path& path, std::size_t cells_left) {
  const std::string file = printable(path.string());
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", file, error.message());
  if (bytes > limits::table_file_bytes) {
    throw InputError("{} is larger than the limit of {} MiB; use fewer rows or digits", file,
                     limits::table_file_bytes >> 20U);
  }
  if (path.extension() == ".npy" || path.extension() == ".NPY" || path.extension() == ".npz")
    return read_npy_file(path, cells_left);
  return TableReader(file, cells_left).read_table(fs::absolute(path));
}

}  // namespace dicemill
