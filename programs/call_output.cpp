#include "programs/call_output.hpp"

#include <algorithm>
#include <cctype>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

bool is_blank_line(std::string_view line) {
  return line.find_first_not_of(" \t") == std::string_view::npos;
}

std::string quoted_start(std::string_view text) {
  constexpr std::size_t most = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, most)), text.size() > most ? "..." : "");
}

std::vector<std::string_view> fields_of(std::string_view line) {
  // The brackets are those of Python's tuples and lists.
  constexpr std::string_view separators = " \t,()[]";
  std::vector<std::string_view> fields;
  for (std::size_t start = 0, end = 0;
       (start = line.find_first_not_of(separators, end)) != std::string_view::npos;) {
    end = std::min(line.find_first_of(separators, start), line.size());
    const std::string_view field = line.substr(start, end - start);
    const bool is_numpy_type = field == "np.float64" || field == "np.float32";
    if (!is_numpy_type) fields.push_back(field);
  }
  return fields;
}

/// Fortran writes 1.0D-03, and drops the letter from 1.0-100.
std::string with_c_exponent(std::string field) {
  const std::size_t end = field.find_first_not_of("0123456789.", 1);
  if (end == std::string::npos) return field;
  if (std::string_view("dDqQ").find(field[end]) != std::string_view::npos) field[end] = 'e';
  const bool is_sign = field[end] == '+' || field[end] == '-';
  if (is_sign && field.find('.') < end && field.size() - end == 4) field.insert(end, "e");
  return field;
}

std::optional<double> number_in_field(std::string_view field) {
  static const auto c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string text = with_c_exponent(std::string(field));
  char* end = nullptr;
  const double number = strtod_l(text.c_str(), &end, c_locale);
  if (end != text.c_str() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

// A lone carriage return ends a line too, as after a progress bar.
void LastLine::add(std::string_view text) {
  for (;;) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    open_ += text.substr(0, std::min(end, longest + 1 - open_.size()));
    if (end == text.size()) return;
    if (!is_blank_line(open_)) ended_.swap(open_);
    open_.clear();
    text.remove_prefix(end + 1);
  }
}

const std::string& LastLine::line() const { return is_blank_line(open_) ? ended_ : open_; }

std::vector<double> numbers_in_line(std::string_view line, std::size_t count,
                                    bool allows_minus_infinity) {
  const std::string wanted =
      count == 1 ? "one number" : fmt::format("{} numbers, one for each output", count);
  if (line.empty()) throw Error("printed nothing, where its last line must be {}", wanted);
  const auto refusal = [&](const std::string& what) {
    return Error("printed {} in its last line, {}, which must be {}", what, quoted_start(line),
                 wanted);
  };
  if (line.size() > LastLine::longest) throw refusal("too much");

  std::vector<double> numbers;
  for (const std::string_view field : fields_of(line)) {
    const std::optional<double> number = number_in_field(field);
    if (!number) throw refusal("the text " + quoted_start(field));
    if (std::isnan(*number)) throw refusal("NaN");
    if (std::isinf(*number) && (*number > 0 || !allows_minus_infinity))
      throw refusal("an infinite number");
    numbers.push_back(*number);
  }
  if (numbers.size() != count) {
    throw refusal(fmt::format("too {} numbers ({})", numbers.size() < count ? "few" : "many",
                              numbers.size()));
  }
  return numbers;
}

}  // namespace dicemill
