#include "common/input/csv/reader.hpp"

#include <utility>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/input/csv/cells.hpp"
#include "common/input/csv/lines.hpp"

namespace dicemill {

CsvReader::CsvReader(std::string file, bool allows_multiline_cells)
    : file_(std::move(file)), allows_multiline_cells_(allows_multiline_cells) {}

void CsvReader::read(const fs::path& path) {
  read_lines(path, file_, [this](std::string_view line) { add_line(line); });
  if (splitter_ && splitter_->in_quotes()) refuse_open_quote();
  if (!splitter_ || !titles_.empty()) refuse_titles();
  marks_.check(file_, separator_);
}

void CsvReader::add_line(std::string_view line) {
  ++line_;
  if (splitter_ && splitter_->in_quotes()) {
    row_bytes_ += line.size() + 1;
    if (row_bytes_ > limits::table_line_bytes || !splitter_->add_line(line)) refuse_open_quote();
    if (!splitter_->in_quotes()) take_row(splitter_->cells());
    return;
  }
  row_ = line_;
  // Files that were joined with `cat` may each start with one.
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  line = strip_comment(line);
  if (line.find_first_not_of(" \t,;\"") == std::string_view::npos) return;
  if (!splitter_) return add_text(line);

  splitter_->add_line(line);
  row_bytes_ = line.size();
  if (splitter_->in_quotes()) {
    if (allows_multiline_cells_) return;
    splitter_->end_row();
  }
  if (!is_data(splitter_->cells())) return add_text(line);
  take_row(splitter_->cells());
}

// A line that is no row is a title if data starts below it, and otherwise a mistake.
void CsvReader::add_text(std::string_view line) {
  if (const auto given = declared_separator(line)) {
    declared_ = given;
  } else if (!find_start(line)) {
    titles_.push_back({row_, std::string(line)});
    title_bytes_ += sizeof(Title) + line.size();
    if (title_bytes_ > limits::table_line_bytes) refuse_titles();
  }
}

void CsvReader::take_row(Cells cells) {
  if (!titles_.empty()) refuse_titles();
  add_row(cells);
}

void CsvReader::start_rows(char separator) {
  titles_.clear();
  title_bytes_ = 0;
  separator_ = separator;
  splitter_.emplace(separator);
}

void CsvReader::fail(std::size_t index, std::string_view complaint) const {
  fail_at(file_, {row_, index + 1}, complaint);
}

void CsvReader::refuse_open_quote() const {
  throw InputError("{}:{}: a quote opens here and is not closed; close or remove it", file_, row_);
}

std::size_t filled_width(CsvReader::Cells cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

}  // namespace dicemill
