#include "programs/call_command.hpp"

#include "common/base/error.hpp"

namespace dicemill {
namespace {

std::string with_placeholders_as(std::string_view word, const auto& value_of) {
  std::string text;
  while (!word.empty()) {
    if (word.starts_with("{{") || word.starts_with("}}")) {
      word.remove_prefix(1);
    } else if (word.front() == '{') {
      const std::size_t end = word.find('}');
      if (end == std::string_view::npos) throw Error("a {{ is never closed");
      text += value_of(std::string(word.substr(1, end - 1)));
      word.remove_prefix(end + 1);
      continue;
    }
    text += word.front();
    word.remove_prefix(1);
  }
  return text;
}

}  // namespace

std::set<std::string> placeholders_in(const std::vector<std::string>& command) {
  std::set<std::string> names;
  for (const std::string& word : command) {
    with_placeholders_as(word, [&](const std::string& name) { return *names.insert(name).first; });
  }
  return names;
}

std::vector<std::string> filled_command(const std::vector<std::string>& command,
                                        const PlaceholderValues& values) {
  std::vector<std::string> arguments;
  arguments.reserve(command.size());
  for (const std::string& word : command) {
    arguments.push_back(
        with_placeholders_as(word, [&](const std::string& name) { return values.at(name); }));
  }
  return arguments;
}

}  // namespace dicemill
