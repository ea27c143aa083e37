#include "cli/flags/config_file.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "common/input/toml.hpp"

namespace dicemill {
namespace {

std::string beside(const fs::path& file, const std::string& path) {
  const char* home = std::getenv("HOME");
  if (path.starts_with("~/") && home != nullptr) return fs::path(home) / path.substr(2);
  return file.parent_path() / path;
}

std::vector<std::string> config_values(const Setting& setting, Flags::Kind kind) {
  if (kind == Flags::Kind::flag) {
    const bool is_boolean =
        setting.kind == Setting::Kind::other && (setting.text == "true" || setting.text == "false");
    if (!is_boolean) setting.fail("must be true or false, not {}", setting.shown());
    return {setting.text};
  }
  const bool is_list = kind == Flags::Kind::repeatable && setting.kind == Setting::Kind::list;
  std::vector<std::string> values;
  for (const Setting& item : is_list ? setting.items : std::vector{setting}) {
    values.push_back(item.kind == Setting::Kind::number ? item.text : item.string());
  }
  return values;
}

}  // namespace

fs::path default_config_file() {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const char* home = std::getenv("HOME");
  if (config != nullptr && *config != '\0') return fs::path(config) / "dicemill/worker.toml";
  return home != nullptr ? fs::path(home) / ".config/dicemill/worker.toml" : fs::path();
}

std::vector<fs::path> read_config_file(const fs::path& file, Flags& flags,
                                       const std::vector<std::string>& paths,
                                       const std::function<void()>& check,
                                       const std::set<std::string>& only) {
  constexpr std::size_t largest_config = 1U << 20U;
  const Setting table = parse_toml(read_file(file, largest_config), file.string());
  std::map<std::string, Flags::Kind> kinds = flags.kinds();
  kinds.erase("--config");
  std::vector<std::string> keys;
  keys.reserve(kinds.size());
  for (const auto& [name, kind] : kinds) keys.push_back(name.substr(2));

  std::set<std::string> seen;
  std::vector<fs::path> token_files;
  for (const Setting& setting : table.items) {
    std::string flag = "--" + setting.key;
    std::replace(flag.begin(), flag.end(), '_', '-');
    if (!only.empty() && !only.contains(flag)) continue;
    if (!kinds.contains(flag)) {
      if (setting.kind == Setting::Kind::table) setting.fail("is a table; write keys without one");
      setting.fail("is not a setting; {}", suggestion(flag.substr(2), keys));
    }
    if (!seen.insert(flag).second) setting.fail("is set twice; keep only one");

    std::vector<std::string> values = config_values(setting, kinds.at(flag));
    for (std::string& value : values) {
      if (flag == "--farm" && value.starts_with('@')) {
        token_files.push_back(fs::absolute(beside(file, value.substr(1))));
        value = '@' + token_files.back().string();
      }
      if (std::find(paths.begin(), paths.end(), flag) != paths.end()) value = beside(file, value);
    }
    flags.supply(flag, values);
    try {
      check();
    } catch (const InputError& error) {
      throw InputError("{}: {}", setting.place, error.what());
    }
  }
  return token_files;
}

}  // namespace dicemill
