#include "common/input/setting.hpp"

#include <algorithm>
#include <limits>

#include "common/base/suggest.hpp"
#include "common/base/units.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {
namespace {

bool is_scalar(const Setting& setting) {
  return setting.kind != Setting::Kind::table && setting.kind != Setting::Kind::list;
}

std::string_view describe(Setting::Kind kind) {
  switch (kind) {
    case Setting::Kind::table:
      return "a table";
    case Setting::Kind::list:
      return "a list";
    case Setting::Kind::number:
      return "a number";
    default:
      return "a string";
  }
}

}  // namespace

std::string Setting::label() const { return place.empty() ? name : place + ": " + name; }

std::string Setting::shown() const {
  if (kind == Kind::table) return "a table";
  if (kind == Kind::list) return fmt::format("a list of {}", items.size());
  if (kind == Kind::string) return "the string " + in_quotes(text);
  return kind == Kind::word ? in_quotes(text) : text;
}

const Setting* Setting::find(std::string_view wanted) const {
  const auto item = std::find_if(items.begin(), items.end(),
                                 [&](const Setting& each) { return each.key == wanted; });
  return item == items.end() ? nullptr : &*item;
}

Setting* Setting::find(std::string_view wanted) {
  return const_cast<Setting*>(std::as_const(*this).find(wanted));
}

const Setting& Setting::at(std::string_view wanted, std::string_view example) const {
  const Setting* item = find(wanted);
  if (item == nullptr) fail("lacks '{}'; write it like {}", wanted, example);
  return *item;
}

std::vector<std::string> Setting::keys() const {
  std::vector<std::string> all;
  all.reserve(items.size());
  for (const auto& item : items) all.push_back(item.key);
  return all;
}

void Setting::expect(Kind wanted, std::string_view example) const {
  if (kind == wanted) return;
  if (kind == Kind::word && (wanted == Kind::number || wanted == Kind::string)) return;
  fail("must be {}, not {}; write it like {}", describe(wanted), shown(), example);
}

const std::string& Setting::string() const {
  expect(Kind::string, "\"this\", in quotes");
  if (trimmed(text).empty()) fail("is empty; give it a value");
  return text;
}

const std::string& Setting::one_of(const std::vector<std::string>& choices) const {
  if (std::find(choices.begin(), choices.end(), string()) == choices.end()) {
    fail("cannot be {}; {}", in_quotes(text), suggestion(text, choices));
  }
  return text;
}

bool Setting::boolean() const {
  if (kind == Kind::string || (text != "true" && text != "false")) {
    fail("must be true or false, without quotes, not {}", shown());
  }
  return text == "true";
}

std::vector<std::string> Setting::command() const {
  expect(Kind::list, R"(["python3", "choose.py"])");
  if (items.empty()) fail("is empty; name a program, or leave it out");
  std::vector<std::string> words;
  words.reserve(items.size());
  for (const Setting& word : items) {
    word.expect(Kind::string, "\"this\", in quotes");
    words.push_back(word.text);
  }
  return words;
}

double Setting::number() const {
  expect(Kind::number, kind == Kind::string ? "0.5, without quotes" : "0.5");
  return parse_number(text, label());
}

double Setting::number_or_infinity() const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const std::string word : {"inf", "Inf", "INF", "infinity", "Infinity"}) {
    if (text == word || text == "+" + word) return infinity;
    if (text == "-" + word) return -infinity;
  }
  return number();
}

double Setting::positive_number() const {
  const double value = number();
  if (value <= 0) fail("must be positive, not {}; write a number above 0", value);
  return value;
}

// A string will do, because TOML's own integers end at 2^63.
std::uint64_t Setting::count() const {
  if (!is_scalar(*this)) expect(Kind::number, "10");
  return parse_count(text, label());
}

double Setting::positive_seconds() const {
  if (!is_scalar(*this)) expect(Kind::string, "\"90s\"");
  const double seconds = parse_duration(text, label());
  if (seconds <= 0) fail("must be positive, not 0; write a duration such as 90s or 8h");
  return seconds;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  if (const auto meant = nearest(word, known)) {
    return fmt::format("did you mean {}?", in_quotes(*meant));
  }
  constexpr std::size_t most_listed = 10;
  const std::size_t listed = std::min(known.size(), most_listed);
  std::string list;
  for (std::size_t i = 0; i < listed; ++i) list += (i == 0 ? "" : ", ") + in_quotes(known[i]);
  return fmt::format("choose from {}{}", list, listed < known.size() ? ", ..." : "");
}

}  // namespace dicemill
