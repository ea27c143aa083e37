#include "cli/flags/flags.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <deque>
#include <map>
#include <variant>

#include "common/base/error.hpp"
#include "common/base/suggest.hpp"

namespace dicemill {

struct Flags::Parser {
  Parser(const std::string& name, const std::string& summary)
      : command("dicemill " + name), app(summary, command) {}

  CLI::Option* add_valued(const std::string& name, const std::string& value,
                          const std::string& help, const CLI::callback_t& store) {
    takes_value[name] = true;
    CLI::Option* option = app.add_option(name, store, help)->type_name(value);
    return help.empty() ? option->group("") : option;
  }

  [[noreturn]] void throw_unknown(const std::string& name) const {
    std::vector<std::string> known;
    for (const auto& entry : takes_value) known.push_back(entry.first);
    if (const auto meant = nearest(name, known)) {
      throw InputError("unknown flag {}; did you mean {}?", name, *meant);
    }
    throw InputError("unknown flag {}; see `{} --help`", name, command);
  }

  // CLI11 would take "-log(x[0])" for short flags, so positionals go last, behind "--".
  [[nodiscard]] std::vector<std::string> positionals_last(
      const std::vector<std::string>& arguments) {
    std::vector<std::string> sorted;
    std::vector<std::string> rest;
    for (auto next = arguments.begin(); next != arguments.end(); ++next) {
      if (words && (*next == "--" || !next->starts_with('-'))) {
        words->assign(*next == "--" ? next + 1 : next, arguments.end());
        typed.assign(arguments.begin(), next);
        break;
      }
      if (*next == "--") {
        rest.insert(rest.end(), next + 1, arguments.end());
        break;
      }
      if (!next->starts_with("--") && *next != "-h") {
        rest.push_back(*next);
        continue;
      }
      const std::size_t equals = next->find('=');
      const std::string name = next->substr(0, equals);
      const auto known = takes_value.find(name);
      if (known == takes_value.end()) throw_unknown(name);
      sorted.push_back(name);
      if (equals != std::string::npos) {
        if (!known->second) throw InputError("{} takes no value", name);
        sorted.push_back(next->substr(equals + 1));
      } else if (known->second) {
        if (++next == arguments.end() || takes_value.contains(*next)) {
          throw InputError("{} needs a value; see `{} --help`", name, command);
        }
        sorted.push_back(*next);
      }
    }
    if (rest.size() > most_positionals) {
      throw InputError("unexpected argument '{}'; see `{} --help`", rest[most_positionals],
                       command);
    }
    if (!rest.empty()) sorted.emplace_back("--");
    sorted.insert(sorted.end(), rest.begin(), rest.end());
    return sorted;
  }

  std::string command;
  CLI::App app;
  std::map<std::string, bool> takes_value = {{"--help", false}, {"-h", false}};
  std::vector<std::string> typed;
  // A deque never moves its elements.
  std::deque<bool> flags;
  std::deque<std::optional<std::string>> options;
  std::deque<std::vector<std::string>> repeatables;
  std::deque<std::string> positionals;
  std::size_t most_positionals = 0;
  std::optional<std::vector<std::string>> words;
  // In the order of Kind.
  std::map<std::string, std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*>>
      places;
};

Flags::Flags(const std::string& command, const std::string& summary)
    : parser_(std::make_unique<Parser>(command, summary)) {}

Flags::~Flags() = default;

const bool& Flags::flag(const std::string& name, const std::string& help) {
  bool& place = parser_->flags.emplace_back(false);
  parser_->places[name] = &place;
  parser_->takes_value[name] = false;
  CLI::Option* declared = parser_->app.add_flag_callback(
      name, [&place] { place = true; }, help);
  if (help.empty()) declared->group("");
  return place;
}

const std::optional<std::string>& Flags::option(const std::string& name, const std::string& value,
                                                const std::string& help) {
  auto& place = parser_->options.emplace_back();
  parser_->places[name] = &place;
  const auto store = [&place](const CLI::results_t& typed) {
    place = typed.back();
    return true;
  };
  parser_->add_valued(name, value, help, store)->take_last();
  return place;
}

const std::vector<std::string>& Flags::repeatable(const std::string& name, const std::string& value,
                                                  const std::string& help) {
  auto& place = parser_->repeatables.emplace_back();
  parser_->places[name] = &place;
  const auto store = [&place](const CLI::results_t& typed) {
    place = typed;
    return true;
  };
  parser_->add_valued(name, value, help, store)->take_all();
  return place;
}

const std::string& Flags::positional(const std::string& name, const std::string& help) {
  auto& place = parser_->positionals.emplace_back();
  ++parser_->most_positionals;
  const auto store = [&place](const CLI::results_t& typed) {
    place = typed.back();
    return true;
  };
  parser_->app.add_option(name, CLI::callback_t(store), help)->required();
  return place;
}

const std::optional<std::string>& Flags::optional_positional(const std::string& name,
                                                             const std::string& help) {
  auto& place = parser_->options.emplace_back();
  ++parser_->most_positionals;
  const auto store = [&place](const CLI::results_t& typed) {
    place = typed.back();
    return true;
  };
  parser_->app.add_option(name, CLI::callback_t(store), help);
  return place;
}

const std::vector<std::string>& Flags::command_words(const std::string& name,
                                                     const std::string& help) {
  parser_->app.add_option(name, CLI::callback_t(), help);  // only for the help
  return parser_->words.emplace();
}

const std::vector<std::string>& Flags::positionals(const std::string& name,
                                                   const std::string& help) {
  auto& place = parser_->repeatables.emplace_back();
  parser_->most_positionals = SIZE_MAX;
  const auto store = [&place](const CLI::results_t& typed) {
    place = typed;
    return true;
  };
  parser_->app.add_option(name, CLI::callback_t(store), help)->expected(1, -1)->allow_extra_args();
  return place;
}

bool Flags::parse(const std::vector<std::string>& arguments) {
  parser_->typed = arguments;
  auto stack = parser_->positionals_last(arguments);
  std::reverse(stack.begin(), stack.end());
  try {
    parser_->app.parse(stack);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser_->app.help());
    return false;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see `{} --help`", error.what(), parser_->command);
  }
  return true;
}

bool Flags::saw(const std::string& name) const {
  const auto& typed = parser_->typed;
  return parser_->takes_value.contains(name) &&
         std::find(typed.begin(), typed.end(), name) != typed.end();
}

std::map<std::string, Flags::Kind> Flags::kinds() const {
  std::map<std::string, Kind> kinds;
  for (const auto& [name, place] : parser_->places) kinds[name] = static_cast<Kind>(place.index());
  return kinds;
}

void Flags::supply(const std::string& name, const std::vector<std::string>& values) {
  if (parser_->app.count(name) > 0) return;
  const auto& place = parser_->places.at(name);
  if (const auto* flag = std::get_if<bool*>(&place)) {
    **flag = values.at(0) == "true";
  } else if (const auto* option = std::get_if<std::optional<std::string>*>(&place)) {
    **option = values.at(0);
  } else {
    *std::get<std::vector<std::string>*>(place) = values;
  }
}

}  // namespace dicemill
