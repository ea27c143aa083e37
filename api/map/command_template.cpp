#include "api/map/command_template.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <regex>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

std::string without_spaces_around(std::string text) {
  constexpr const char* spaces = " \t\r\v\f";
  text.erase(text.find_last_not_of(spaces) + 1);
  return text.erase(0, text.find_first_not_of(spaces));
}

// As `dirname` has it.
std::string folder_of(std::string path) {
  const bool is_absolute = path.starts_with('/');
  path.erase(path.find_last_not_of('/') + 1);
  path.erase(path.rfind('/') + 1);
  path.erase(path.find_last_not_of('/') + 1);
  if (!path.empty()) return path;
  return is_absolute ? "/" : ".";
}

}  // namespace

class CommandTemplate::Separator {
 public:
  explicit Separator(const std::string& pattern) {
    // As a pattern, a lone `|` or `.` could not be what the user means.
    const bool needs_escape = pattern.size() == 1 && pattern.find_first_of("^$\\.*+?()[]{}|") == 0;
    try {
      // The default matcher recurses for each letter, and a long line would overflow the stack.
      pattern_.assign((needs_escape ? "\\" : "") + pattern,
                      std::regex::ECMAScript | std::regex_constants::__polynomial);
    } catch (const std::regex_error&) {
      throw InputError(
          R"(--colsep '{}' is not a regular expression; write one such as ',', '\t' or ' +')",
          pattern);
    }
    if (std::regex_match("", pattern_)) {
      throw InputError(
          R"(--colsep '{}' matches empty text; write a separator such as ',', '\t' or '\|\|')",
          pattern);
    }
  }

  [[nodiscard]] Words split(const std::string& text) const {
    Words columns;
    auto begin = text.begin();
    for (std::sregex_iterator match(text.begin(), text.end(), pattern_), end; match != end;
         ++match) {
      columns.push_back(without_spaces_around({begin, (*match)[0].first}));
      begin = (*match)[0].second;
    }
    columns.push_back(without_spaces_around({begin, text.end()}));
    return columns;
  }

 private:
  std::regex pattern_;
};

CommandTemplate::CommandTemplate(const Words& command, Words globs,
                                 const std::optional<std::string>& separator)
    : raw_globs_(std::move(globs)) {
  if (separator) separator_ = std::make_shared<Separator>(*separator);
  for (const std::string& word : command) command_.push_back(parse(word));
  for (const std::string& word : raw_globs_) globs_.push_back(parse(word));

  const bool has_columns = separator || means_first_column();
  bool takes_line = false;
  for (auto* words : {&command_, &globs_}) {
    for (Pieces& word : *words) {
      for (Piece& piece : word) {
        if (piece.column != 0 && !has_columns) piece.part = Part::text;
        if (piece.part == Part::text || piece.part == Part::number) continue;
        takes_line |= words == &command_;
      }
    }
  }
  if (!takes_line) command_.push_back(parse("{}"));
}

std::optional<CommandTemplate::Piece> CommandTemplate::placeholder_at(std::string_view rest) {
  static const std::map<std::string_view, Part> parts = {
      {"", Part::whole}, {"#", Part::number},  {".", Part::no_extension},
      {"/", Part::base}, {"//", Part::folder}, {"/.", Part::stem}};
  if (!rest.starts_with('{')) return std::nullopt;
  const std::size_t close = rest.find('}');
  if (close == std::string_view::npos) return std::nullopt;
  int column = 0;
  const char* digits_end = std::from_chars(&rest[1], &rest[close], column).ptr;
  const auto part = parts.find({column == 0 ? &rest[1] : digits_end, &rest[close]});
  if (part == parts.end() || (column != 0 && part->second == Part::number)) return std::nullopt;
  return Piece{part->second, std::string(rest.substr(0, close + 1)), column};
}

// Text comes first, and after each placeholder.
CommandTemplate::Pieces CommandTemplate::parse(std::string_view word) {
  Pieces pieces(1);
  while (!word.empty()) {
    const auto placeholder = placeholder_at(word);
    // `${1}` is a shell's.
    if (placeholder && (placeholder->column == 0 || !pieces.back().text.ends_with('$'))) {
      pieces.insert(pieces.end(), {*placeholder, {}});
      word.remove_prefix(placeholder->text.size());
    } else {
      pieces.back().text += word.front();
      word.remove_prefix(1);
    }
  }
  return pieces;
}

// With no separator, a number in braces is more often a regular expression's or a format string's.
bool CommandTemplate::means_first_column() const {
  bool begins_a_word = false;
  for (const Pieces& word : command_) {
    for (std::size_t i = 1; i < word.size(); i += 2) {
      if (word[i].text == "{}" || (word[i].column != 0 && word[i].column != 1)) return false;
      const std::string& before = word[i - 1].text;
      const bool is_apart =
          before.empty() || std::string_view(" =/-_").find(before.back()) != std::string_view::npos;
      begins_a_word |= word[i].column == 1 && is_apart;
    }
  }
  return begins_a_word;
}

std::string CommandTemplate::part_of(std::string text, Part part) {
  if (part == Part::folder) return folder_of(text);
  if (part == Part::base || part == Part::stem) text.erase(0, text.rfind('/') + 1);
  if (part == Part::no_extension || part == Part::stem) {
    const std::size_t last = text.find_last_of("./");
    if (last != std::string::npos && text[last] == '.') text.erase(last);
  }
  return text;
}

void CommandTemplate::fill(const Pieces& word, const MapLine& line, bool is_glob,
                           Words& filled) const {
  Words columns;
  if (word.size() > 1) columns = separator_ ? separator_->split(line.text) : Words{line.text};
  const auto add = [&](std::size_t column, Part part) {
    if (column >= columns.size()) return;
    const std::string text = part_of(columns[column], part);
    filled.back() += is_glob ? literal_glob(text) : text;
  };
  filled.emplace_back();
  for (const auto& [part, text, column] : word) {
    if (part == Part::text) {
      filled.back() += text;
    } else if (part == Part::number) {
      filled.back() += std::to_string(line.number);
    } else if (column != 0) {
      add(static_cast<std::size_t>(column > 0 ? column - 1 : std::ssize(columns) + column), part);
    } else {
      for (std::size_t each = 0; each < columns.size(); ++each) {
        if (each > 0) filled.emplace_back();
        add(each, part);
      }
    }
  }
}

CommandTemplate::Words CommandTemplate::arguments(const MapLine& line) const {
  Words filled;
  for (const Pieces& word : command_) fill(word, line, false, filled);
  return filled;
}

CommandTemplate::Words CommandTemplate::globs(const MapLine& line, std::size_t index) const {
  Words filled;
  fill(globs_.at(index), line, true, filled);
  return filled;
}

CommandTemplate::Words CommandTemplate::globs(const MapLine& line) const {
  Words filled;
  for (const Pieces& glob : globs_) fill(glob, line, true, filled);
  return filled;
}

bool CommandTemplate::program_varies() const {
  return std::any_of(command_.front().begin(), command_.front().end(),
                     [](const Piece& piece) { return piece.part != Part::text; });
}

std::string CommandTemplate::input(const MapLine& line) const {
  return pack_command({line.number, arguments(line), globs(line)});
}

}  // namespace dicemill
