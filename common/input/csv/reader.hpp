#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/files.hpp"
#include "common/input/csv/decimal_marks.hpp"
#include "common/input/csv/row_splitter.hpp"

namespace dicemill {

/// Reads CSV files as people and spreadsheets save them, one row at a time. It deals with
/// encodings, line ends, blank rows, `sep=` lines, titles, quotes and decimal marks. A subclass
/// says where the data starts, and what its cells mean.
class CsvReader {
 public:
  using Cells = std::span<const std::string>;

  virtual ~CsvReader() = default;

 protected:
  /// A line that is no data.
  struct Title {
    std::size_t row = 0;
    std::string text;
  };

  /// `file` is for messages. Unless `allows_multiline_cells`, a line's end closes an open quote.
  CsvReader(std::string file, bool allows_multiline_cells);

  /// Reads a file, a pipe, or `-` for standard input. Throws an InputError that names the line.
  void read(const fs::path& path);

  /// Sees each line first, and returns the part of it that is no comment.
  virtual std::string_view strip_comment(std::string_view line) = 0;
  /// If data starts at or below this line, calls `start_rows` and returns true.
  virtual bool find_start(std::string_view line) = 0;
  /// Once rows have started, tells them from titles and further headers.
  [[nodiscard]] virtual bool is_data(Cells cells) const = 0;
  virtual void add_row(Cells cells) = 0;
  /// Throws an InputError that says why no data starts below the titles.
  [[noreturn]] virtual void refuse_titles() const = 0;

  void start_rows(char separator);
  /// Takes note of a number's decimal mark. `read` ends by checking that all marks agree.
  void note_number(const std::string& cell, std::size_t index) {
    marks_.note(cell, row_, index + 1);
  }
  /// Throws an InputError about the cell at this index in the current row.
  [[noreturn]] void fail(std::size_t index, std::string_view complaint) const;

  [[nodiscard]] const std::string& file() const { return file_; }
  /// The line in which the current row began, counted from 1.
  [[nodiscard]] std::size_t row() const { return row_; }
  [[nodiscard]] bool has_started() const { return splitter_.has_value(); }
  [[nodiscard]] char separator() const { return separator_; }
  /// From a line such as `sep=;`.
  [[nodiscard]] std::optional<char> declared() const { return declared_; }
  /// Those since the file's start, or since the last row or header.
  [[nodiscard]] const std::vector<Title>& titles() const { return titles_; }
  [[nodiscard]] bool saw_decimal_mark() const { return marks_.saw_any(); }

 private:
  void add_line(std::string_view line);
  void add_text(std::string_view line);
  void take_row(Cells cells);
  [[noreturn]] void refuse_open_quote() const;

  std::string file_;
  bool allows_multiline_cells_;
  std::size_t line_ = 0;
  std::size_t row_ = 0;
  std::size_t row_bytes_ = 0;
  std::vector<Title> titles_;
  std::size_t title_bytes_ = 0;
  std::optional<char> declared_;
  char separator_ = ',';
  std::optional<RowSplitter> splitter_;
  DecimalMarks marks_;
};

/// The number of cells up to the last one that is not empty.
std::size_t filled_width(CsvReader::Cells cells);

}  // namespace dicemill
