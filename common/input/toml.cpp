#include "common/input/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <sstream>

#include "common/base/limits.hpp"
#include "common/base/text.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;

class Converter {
 public:
  /// `file` is empty for the command line.
  explicit Converter(std::string file) : file_(std::move(file)) {}

  Setting convert(const toml::node& node, std::string name) {
    Setting setting{.place = place_of(node), .name = std::move(name)};
    if (++values_ > limits::job_file_values) {
      setting.fail("takes the job past the limit of {} values; shorten its lists",
                   limits::job_file_values);
    }
    if (const auto* table = node.as_table()) {
      add_entries(setting, *table);
    } else if (const auto* list = node.as_array()) {
      setting.kind = Kind::list;
      for (const auto& item : *list) {
        setting.items.push_back(
            convert(item, fmt::format("{}[{}]", setting.name, setting.items.size())));
      }
    } else {
      set_scalar(setting, node);
    }
    return setting;
  }

 private:
  [[nodiscard]] std::string place_of(const toml::node& node) const {
    return file_.empty() ? "" : fmt::format("{}:{}", file_, node.source().begin.line);
  }

  // The library sorts keys by name, but the order of inputs decides their random numbers.
  void add_entries(Setting& setting, const toml::table& table) {
    std::vector<const toml::key*> keys;
    for (const auto& entry : table) keys.push_back(&entry.first);
    std::sort(keys.begin(), keys.end(), [](const toml::key* a, const toml::key* b) {
      return a->source().begin < b->source().begin;
    });
    const std::string prefix = setting.name.empty() ? "" : setting.name + ".";
    for (const toml::key* key : keys) {
      setting.items.push_back(convert(*table.get(*key), prefix + printable(key->str())));
      setting.items.back().key = key->str();
    }
  }

  static void set_scalar(Setting& setting, const toml::node& node) {
    setting.kind = node.is_number() ? Kind::number : node.is_string() ? Kind::string : Kind::other;
    if (const auto* string = node.as_string()) {
      setting.text = string->get();
    } else if (const auto* integer = node.as_integer()) {
      setting.text = fmt::to_string(integer->get());
    } else if (const auto* real = node.as_floating_point()) {
      setting.text = fmt::to_string(real->get());
      setting.is_real = true;
    } else if (const auto* boolean = node.as_boolean()) {
      setting.text = fmt::to_string(boolean->get());
    } else {
      setting.text = "a date or time";
    }
  }

  std::string file_;
  std::size_t values_ = 0;
};

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) {
    return text.find(part) != std::string_view::npos;
  });
}

std::string_view line_at(std::string_view text, std::size_t number) {
  for (; number > 1; --number) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

bool has_decimal_comma(std::string_view line) {
  const std::size_t comma = line.find(',');
  const auto digit_at = [&](std::size_t at) {
    return at < line.size() && std::isdigit(static_cast<unsigned char>(line[at])) != 0;
  };
  return comma != std::string_view::npos && digit_at(comma - 1) && digit_at(comma + 1) &&
         !holds_any(line, {"[", "{"});
}

// The library says what it expected; for the usual slips, say what the user did instead.
std::string explain(std::string_view complaint, std::string_view line) {
  const std::string_view code = trimmed(line.substr(0, line.find('#')));
  if (holds_any(complaint, {"utf-8"})) return "the text is not UTF-8; save the file as UTF-8";
  if (holds_any(line, {"\r"})) {
    return "lines end in a lone carriage return; save the file with LF or CRLF line ends";
  }
  if (holds_any(code, {"“", "”", "„", "‘", "’"})) {
    return "TOML has no curly quotes; retype them as straight ones (\")";
  }
  if (holds_any(code, {"−", "–"})) return "a typographic dash is no minus sign; retype it as -";
  if (holds_any(code, {"\u00a0"})) return "the line has a non-breaking space; retype its spaces";
  if (holds_any(code, {"\\"})) {
    return "a backslash starts an escape in TOML; write paths with forward slashes (/)";
  }
  // To the library, the line's end is a control character inside the string.
  if (holds_any(complaint, {"control character"}) && holds_any(code, {"\"", "'"})) {
    return "a string has no closing quote; end it on the same line, with the quote it began with";
  }
  if (holds_any(complaint, {"redefine"})) {
    return fmt::format("{} defines something a second time; keep only one", in_quotes(code));
  }
  if (has_decimal_comma(code)) {
    return fmt::format("{} has a comma in a number; write it like 0.5 or 1_000", in_quotes(code));
  }
  const std::size_t colon = complaint.find(": ");
  if (colon != std::string_view::npos) complaint.remove_prefix(colon + 2);
  return fmt::format(
      "invalid TOML in {}: {}; write key = value, with strings in quotes, numbers like 0.5, and "
      "brackets closed",
      in_quotes(code), printable(complaint));
}

}  // namespace

Setting parse_toml(std::string_view text, const std::string& file) {
  text = plain_text(text, file);
  try {
    return Converter(file).convert(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    throw InputError("{}{}", file.empty() ? "" : fmt::format("{}:{}: ", file, line),
                     explain(error.description(), line_at(text, line)));
  }
}

std::string toml_string(std::string_view text) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return out.str();
}

Setting parse_toml_value(std::string_view text, const std::string& name) {
  try {
    const toml::table table = toml::parse(fmt::format("value = {}", text));
    if (table.size() != 1) throw InputError("{}: more than one value; give each its --set", name);
    return Converter("").convert(*table.get("value"), name);
  } catch (const toml::parse_error& error) {
    throw InputError("{}: {}", name, explain(error.description(), text));
  }
}

}  // namespace dicemill
