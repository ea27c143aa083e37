#pragma once

#include <string>
#include <vector>

namespace dicemill {

using TextRow = std::vector<std::string>;

/// In columns, with an empty line after it. The first row is the heading.
void print_table(std::vector<TextRow> rows);

}  // namespace dicemill
