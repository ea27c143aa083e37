#include "common/input/csv/row_splitter.hpp"

#include <csv.h>

#include <algorithm>
#include <new>

#include "common/input/plain_text.hpp"

namespace dicemill {

RowSplitter::RowSplitter(char separator)
    : parser_(std::make_unique<csv_parser>()), separator_(separator) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(separator));
}

RowSplitter::~RowSplitter() { csv_free(parser_.get()); }

bool RowSplitter::add_line(std::string_view line) {
  if (!in_quotes_) count_ = 0;
  // A cell of several lines is parsed strictly. Otherwise two stray quotes would join all the rows
  // between them into one cell.
  csv_set_opts(parser_.get(), CSV_REPALL_NL | (in_quotes_ ? CSV_STRICT : 0));
  line_.assign(line).push_back('\n');
  if (separator_ == ' ') std::replace(line_.begin(), line_.end(), '\t', ' ');
  in_quotes_ = true;  // unless the parser finds the row's end
  csv_parse(parser_.get(), line_.data(), line_.size(), on_cell, on_row_end, this);
  if (csv_error(parser_.get()) == CSV_ENOMEM) throw std::bad_alloc();
  return csv_error(parser_.get()) == CSV_SUCCESS;
}

void RowSplitter::end_row() {
  csv_fini(parser_.get(), on_cell, on_row_end, this);
  if (count_ > 0 && cells_[count_ - 1].ends_with('\n')) cells_[count_ - 1].pop_back();
}

void RowSplitter::on_cell(void* bytes, std::size_t size, void* self) {
  auto& splitter = *static_cast<RowSplitter*>(self);
  const std::string_view cell = trimmed({static_cast<const char*>(bytes), size});
  if (cell.empty() && splitter.separator_ == ' ') return;
  if (splitter.count_ == splitter.cells_.size()) splitter.cells_.emplace_back();
  splitter.cells_[splitter.count_++] = cell;
}

void RowSplitter::on_row_end(int /*letter*/, void* self) {
  static_cast<RowSplitter*>(self)->in_quotes_ = false;
}

}  // namespace dicemill
