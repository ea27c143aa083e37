#include "worker/owner/hours.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <sstream>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

constexpr int day_minutes = 24 * 60;
constexpr int week_minutes = 7 * day_minutes;

std::optional<int> weekday(const std::string& word) {
  constexpr std::array<std::string_view, 7> names = {"sunday",   "monday", "tuesday", "wednesday",
                                                     "thursday", "friday", "saturday"};
  for (std::size_t day = 0; day < names.size(); ++day) {
    if (word.size() >= 3 && names[day].starts_with(word)) return static_cast<int>(day);
  }
  return std::nullopt;
}

bool is_small_number(const std::string& digits) {
  return !digits.empty() && digits.size() <= 2 &&
         digits.find_first_not_of("0123456789") == std::string::npos;
}

// "7" or "07:30"
std::optional<int> minute_of_day(const std::string& word) {
  const std::size_t colon = word.find(':');
  const std::string hours = word.substr(0, colon);
  const std::string minutes = colon == std::string::npos ? "00" : word.substr(colon + 1);
  if (!is_small_number(hours) || !is_small_number(minutes) || minutes.size() != 2) return {};
  const int minute = std::stoi(hours) * 60 + std::stoi(minutes);
  if (std::stoi(minutes) >= 60 || minute > day_minutes) return std::nullopt;
  return minute;
}

// Both ends of "a-b"; "a" alone is both.
std::optional<std::pair<int, int>> both_ends(const std::string& word,
                                             std::optional<int> (*read)(const std::string&)) {
  const std::size_t dash = word.find('-');
  const auto first = read(word.substr(0, dash));
  const auto last = dash == std::string::npos ? first : read(word.substr(dash + 1));
  if (!first || !last) return std::nullopt;
  return std::pair(*first, *last);
}

// In lower case, and without the spaces around a dash.
std::vector<std::string> span_words(std::string_view part) {
  std::vector<std::string> words;
  std::istringstream stream{std::string(part)};
  for (std::string word; stream >> word;) {
    for (char& letter : word) {
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    if (!words.empty() && (word.starts_with('-') || words.back().ends_with('-'))) {
      words.back() += word;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

}  // namespace

void Hours::add(std::string_view text, std::string_view what) {
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    if (!add_part(text.substr(start, end - start))) {
      throw InputError(
          "{}: '{}' is not a span of the week; write one such as 19:00-07:00, Sat-Sun or "
          "'Mon-Fri 18:00-08:00'",
          what, printable(text.substr(start, end - start)));
    }
    start = end + 1;
  }
  text_ += fmt::format("{}{}", text_.empty() ? "" : ", ", text);
}

bool Hours::add_part(std::string_view part) {
  const std::vector<std::string> words = span_words(part);
  if (words.empty()) return false;
  const auto days = both_ends(words.front(), weekday);
  const auto times = both_ends(words.back(), minute_of_day);
  if (words.size() != (days ? 1U : 0U) + (times ? 1U : 0U)) return false;

  const auto [from, to] = times.value_or(std::pair(0, day_minutes));
  const int length = to < from ? to + day_minutes - from : to - from;
  if (length == 0) return false;
  const auto [first, last] = days.value_or(std::pair(0, 6));
  for (int day = first; day <= (last < first ? last + 7 : last); ++day) {
    spans_.push_back({(day * day_minutes + from) % week_minutes, length});
  }
  return true;
}

bool Hours::include(const std::tm& local) const {
  const int minute = local.tm_wday * day_minutes + local.tm_hour * 60 + local.tm_min;
  return spans_.empty() || std::any_of(spans_.begin(), spans_.end(), [&](const Span& span) {
           return (minute - span.start + week_minutes) % week_minutes < span.length;
         });
}

bool Hours::include_now() const {
  if (spans_.empty()) return true;
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return include(local);
}

}  // namespace dicemill
