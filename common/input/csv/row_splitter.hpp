#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace dicemill {

/// Splits rows into cells, unquoted and trimmed. It keeps its memory from row to row.
class RowSplitter {
 public:
  /// A space as `separator` stands for any run of spaces and tabs.
  explicit RowSplitter(char separator);
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter();

  /// Starts a row, or goes on with one that is `in_quotes`. Returns false if the quotes of a cell
  /// of several lines do not pair up.
  bool add_line(std::string_view line);
  /// Whether the last line ended inside quotes, so that the row goes on in the next.
  [[nodiscard]] bool in_quotes() const { return in_quotes_; }
  /// Ends a row that is `in_quotes`.
  void end_row();

  [[nodiscard]] std::span<const std::string> cells() const { return {cells_.data(), count_}; }

 private:
  static void on_cell(void* bytes, std::size_t size, void* self);
  static void on_row_end(int letter, void* self);

  std::unique_ptr<csv_parser> parser_;
  char separator_;
  std::string line_;
  std::vector<std::string> cells_;
  std::size_t count_ = 0;
  bool in_quotes_ = false;
};

}  // namespace dicemill
