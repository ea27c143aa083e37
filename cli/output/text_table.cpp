#include "cli/output/text_table.hpp"

#include <fmt/ranges.h>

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

std::string count_by_state(const std::map<std::string, int>& counts, std::string_view noun) {
  if (counts.empty()) return fmt::format("no {}s", noun);
  int total = 0;
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) {
    total += count;
    parts.push_back(fmt::format("{} {}", count, state));
  }
  return printable(
      fmt::format("{} {}{} ({})", total, noun, total == 1 ? "" : "s", fmt::join(parts, ", ")));
}

}  // namespace dicemill
