#include "common/input/csv/cells.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "common/base/text.hpp"
#include "common/input/csv/row_splitter.hpp"

namespace dicemill {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr auto nowhere = std::string_view::npos;

bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }

// #N/A, #DIV/0!, #NAME? and so on, in any of a spreadsheet's languages.
bool is_spreadsheet_error(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(",; \t"));
  if (word == "#N/A" || word == "#N/D" || word == "#NV") return true;
  return word.size() > 3 && word.starts_with('#') && (word.ends_with('!') || word.ends_with('?')) &&
         word.find_first_of("abcdefghijklmnopqrstuvwxyz") == nowhere;
}

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc{} || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find('#'); at != nowhere; at = line.find('#', at + 1)) {
    const bool starts_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (starts_word && !is_spreadsheet_error(line.substr(at))) return line.substr(0, at);
  }
  return line;
}

std::optional<char> declared_separator(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || !(line.starts_with("sep=") || line.starts_with("SEP="))) {
    return std::nullopt;
  }
  return line[4];
}

std::vector<std::string> split_cells(std::string_view line, char separator) {
  RowSplitter splitter(separator);
  splitter.add_line(line);
  if (splitter.in_quotes()) splitter.end_row();
  return {splitter.cells().begin(), splitter.cells().end()};
}

std::optional<double> cell_number(std::string_view cell) {
  if (const auto number = plain_number(cell)) return number;
  if (cell.starts_with(',') || cell.ends_with(',')) return std::nullopt;  // a separator
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  std::string text(cell);
  constexpr std::string_view typeset_minus = "−";
  if (text.starts_with(typeset_minus)) text.replace(0, typeset_minus.size(), "-");
  for (char& letter : text) {
    if (letter == ',') letter = '.';
    if (letter == 'D' || letter == 'd') letter = 'e';
  }
  return plain_number(text);
}

bool is_missing_value(std::string_view cell) {
  constexpr std::array<std::string_view, 7> words = {"nan", "inf",  "infinity", "na",
                                                     "n/a", "null", "none"};
  std::string lower(cell.substr(cell.find_first_of("+-") == 0 ? 1 : 0));
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return std::find(words.begin(), words.end(), lower) != words.end() || is_spreadsheet_error(cell);
}

bool resembles_number(std::string_view cell) {
  if (is_missing_value(cell)) return true;
  if (cell.find_first_of(digits) == nowhere) return false;
  if (!is_letter(cell.front())) return true;
  // "x1" is a column's name, but "x1.5" and "l5" are slips of the finger.
  return std::count_if(cell.begin(), cell.end(), is_letter) == 1 &&
         (cell.find('.') != nowhere || cell.find_first_of("OolI") == 0);
}

bool may_group_thousands(std::string_view number) {
  number.remove_prefix(std::min(number.find_first_of("0123456789.,"), number.size()));
  const std::size_t mark = number.find_first_not_of(digits);
  return mark >= 1 && mark <= 3 && !number.starts_with('0') && number.size() == mark + 4 &&
         number.find_first_not_of(digits, mark + 1) == nowhere;
}

std::string text_cell(const std::string& given) {
  std::string text = printable(given);
  // A spreadsheet would run it as a formula.
  if (text.find_first_of("=+-@ ") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

}  // namespace dicemill
