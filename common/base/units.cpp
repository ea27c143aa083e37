#include "common/base/units.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

struct Unit {
  std::string_view name;
  double milliseconds;
};

constexpr std::array<Unit, 6> units = {
    {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};

constexpr std::string_view size_units = "KMGT";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Drops what from_chars would refuse: outer spaces, a plus sign, and underscores between digits.
std::string bare(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string kept;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool groups = text[i] == '_' && i > 0 && is_digit(text[i - 1]) && i + 1 < text.size() &&
                        is_digit(text[i + 1]);
    if (!groups) kept += text[i];
  }
  return kept;
}

template <typename Number>
std::optional<Number> read_all(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

// Moves the decimal point in the text itself, since a double would round counts above 2^53.
// Gives nothing unless the number is whole.
std::optional<std::string> whole_digits(std::string_view number) {
  const std::size_t mark = number.find_first_of("eE");
  const std::optional<std::int16_t> exponent =
      mark == std::string_view::npos ? 0 : read_all<std::int16_t>(bare(number.substr(mark + 1)));
  if (!exponent) return std::nullopt;

  std::string digits(number.substr(0, mark));
  std::int64_t shift = *exponent;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    shift -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (digits.empty() || !std::all_of(digits.begin(), digits.end(), is_digit)) return std::nullopt;
  for (; shift < 0 && digits.ends_with('0'); ++shift) digits.pop_back();
  if (digits.empty()) return "0";
  if (shift < 0) return std::nullopt;
  return digits.append(static_cast<std::size_t>(shift), '0');
}

std::optional<double> sum_of_units(std::string_view text) {
  if (text.empty()) return std::nullopt;
  double milliseconds = 0;
  while (!text.empty()) {
    double amount = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), amount);
    if (result.ec != std::errc{} || amount < 0) return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(result.ptr - text.data()));
    const std::string_view name = text.substr(0, text.find_first_of("0123456789."));
    const auto* unit = std::find_if(units.begin(), units.end(),
                                    [&](const Unit& known) { return known.name == bare(name); });
    if (unit == units.end()) return std::nullopt;
    milliseconds += amount * unit->milliseconds;
    text.remove_prefix(name.size());
  }
  return milliseconds / 1000;
}

}  // namespace

std::uint64_t parse_count(std::string_view text, std::string_view what) {
  const auto digits = whole_digits(bare(text));
  if (!digits) {
    throw InputError("{}: '{}' is not a count; write a whole number such as 1000 or 1e9", what,
                     printable(text));
  }
  const auto count = read_all<std::uint64_t>(*digits);
  if (!count) {
    throw InputError("{}: '{}' does not fit in 64 bits; write a smaller number such as 1e9", what,
                     printable(text));
  }
  return *count;
}

double parse_number(std::string_view text, std::string_view what) {
  const auto number = read_all<double>(bare(text));
  if (!number || !std::isfinite(*number)) {
    throw InputError("{}: '{}' is not a finite number; write one such as 0.5 or 1e-4", what,
                     printable(text));
  }
  return *number;
}

double parse_duration(std::string_view text, std::string_view what) {
  auto seconds = read_all<double>(bare(text));
  if (!seconds) seconds = sum_of_units(bare(text));
  if (!seconds || !std::isfinite(*seconds) || *seconds < 0) {
    throw InputError("{}: '{}' is not a duration; write one such as 250ms, 90s, 10m, 1h30m or 2d",
                     what, printable(text));
  }
  return *seconds;
}

std::uint64_t parse_size(std::string_view text, std::string_view what) {
  std::string number = bare(text);
  for (char& letter : number) {
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  if (number.ends_with('B')) number.resize(number.size() - (number.ends_with("IB") ? 2 : 1));
  // No unit gives npos, and so the power 0.
  const std::size_t power = number.empty() ? 0 : size_units.find(number.back()) + 1;
  if (power > 0) number.pop_back();
  const double bytes =
      std::ldexp(read_all<double>(bare(number)).value_or(-1), 10 * static_cast<int>(power));
  if (std::isnan(bytes) || bytes < 0 || bytes >= 0x1p63) {
    throw InputError("{}: '{}' is not a size; write one such as 500M or 2G", what, printable(text));
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string size_text(std::uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  std::string unit = "B";
  for (const char larger : size_units) {
    if (amount < 1024) break;
    amount /= 1024;
    unit = larger;
  }
  return fmt::format("{:.4g}{}", amount, unit);
}

}  // namespace dicemill
