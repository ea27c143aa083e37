#include "cli/output/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.hpp"

namespace dicemill {

void print_table(std::vector<TextRow> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const TextRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
  fmt::print("\n");
}

}  // namespace dicemill
