#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// One line of a table, and the cells in it.

namespace dicemill {

/// The line without a `#` comment. A spreadsheet's #N/A or #DIV/0! is a cell, not a comment.
std::string_view without_comment(std::string_view line);

/// What a line such as `sep=;` tells a spreadsheet.
std::optional<char> declared_separator(std::string_view line);

/// The cells of a line, unquoted and trimmed. A space as `separator` stands for any run of spaces
/// and tabs.
std::vector<std::string> split_cells(std::string_view line, char separator);

/// A finite number, also with a decimal comma or Fortran's D for the exponent.
std::optional<double> cell_number(std::string_view cell);

/// "NaN", "inf", "n/a", "#DIV/0!" and their like.
bool is_missing_value(std::string_view cell);

/// Whether a cell that is no number may have been meant as one: "1.O", "2 keV" or "NaN".
bool resembles_number(std::string_view cell);

/// Whether the mark in a number such as "1,234" or "12.500" may as well group thousands.
bool may_group_thousands(std::string_view number);

/// Users' text as a cell that a spreadsheet shows, and does not run.
std::string text_cell(const std::string& given);

}  // namespace dicemill
