#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/input/table_marks.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// Turns the lines of a numeric CSV file into a table, keeping only the numbers in memory.
///
/// The first row of nothing but numbers settles the separator and the columns. The lines above it
/// are titles and headers, unless one looks like data with a mistake in it.
class TableParser {
 public:
  /// `file` is for messages. `cells_left` is what other tables left of the job's limit.
  TableParser(std::string file, std::size_t cells_left);

  /// Takes every line, empty ones too, without its end.
  void add_line(std::string_view line);
  Table finish();

 private:
  using Cells = std::vector<std::string>;

  struct Heading {
    std::size_t row = 0;
    std::string text;
  };

  void add_line_above_data(std::string_view line);
  void check_headings(std::optional<char> separator) const;
  void start_data(const Cells& cells);
  void check_lone_header(const Cells& header) const;
  void check_header_fits(const Cells& header) const;
  void check_first_row_fills(std::size_t index) const;
  void add_row(const Cells& cells);
  void check_width(const Cells& cells) const;
  void check_for_split_decimals() const;

  std::string file_;
  std::size_t cells_left_;
  std::size_t row_ = 0;

  std::vector<Heading> headings_;
  std::size_t heading_bytes_ = 0;
  /// From a first line such as `sep=;`.
  std::optional<char> declared_separator_;
  char separator_ = ',';
  /// Zero until the data starts.
  std::size_t first_row_ = 0;
  /// Empty ones included.
  std::size_t first_row_cells_ = 0;
  /// Empty columns to the left of the data.
  std::size_t margin_ = 0;
  /// The first line below the headings that reads "", as an empty cell of a single column does.
  std::size_t quoted_empty_row_ = 0;
  /// Whether something suggests that "1,5" is one number rather than two.
  bool commas_look_decimal_ = false;
  DecimalMarks marks_;
  Table table_;
};

}  // namespace dicemill
