#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dicemill {

using TextRow = std::vector<std::string>;

/// In columns, with an empty line after it. The first row is the heading.
void print_table(std::vector<TextRow> rows);

/// "3 workers (1 idle, 2 working)".
std::string count_by_state(const std::map<std::string, int>& counts, std::string_view noun);

template <typename Thing>
std::string count_by_state(const std::vector<Thing>& things, std::string_view noun) {
  std::map<std::string, int> counts;
  for (const Thing& thing : things) ++counts[thing.state];
  return count_by_state(counts, noun);
}

}  // namespace dicemill
