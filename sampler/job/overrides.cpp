#include "sampler/job/overrides.hpp"

#include "common/base/suggest.hpp"
#include "common/base/text.hpp"
#include "common/input/plain_text.hpp"
#include "common/input/toml.hpp"
#include "sampler/job/keys.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;

// A value that replaces another keeps its position, and missing tables are made on the way.
void put(Setting& job, const std::vector<std::string>& keys, Setting value) {
  Setting* slot = &job;
  std::string path;
  for (const auto& key : keys) {
    slot->expect(Kind::table, "{ key = value }, or set it as a whole");
    path += (path.empty() ? "" : ".") + printable(key);
    Setting* next = slot->find(key);
    slot = next != nullptr
               ? next
               : &slot->items.emplace_back(Setting{.name = "--set " + path, .key = key});
  }
  value.key = keys.back();
  *slot = std::move(value);
}

std::vector<std::string> split_at_dots(std::string_view path) {
  std::vector<std::string> keys;
  for (std::size_t dot = 0; dot != std::string_view::npos; path.remove_prefix(dot + 1)) {
    dot = path.find('.');
    keys.emplace_back(trimmed(path.substr(0, dot)));
  }
  return keys;
}

[[noreturn]] void fail_malformed(const Setting& job, std::string_view assignment,
                                 std::string_view key) {
  const Setting* parameters = job.find("parameters");
  const auto meant = parameters == nullptr ? std::nullopt : nearest(key, parameters->keys());
  throw InputError("--set {} is not TABLE.KEY=VALUE; write it like {}", in_quotes(assignment),
                   meant ? fmt::format("parameters.{}=0.5", printable(*meant))
                         : "parameters.albedo=0.5 or sampler.seed=2");
}

void check_defined(const Setting& job, const std::string& table, const std::string& key,
                   std::string_view flag) {
  const auto has = [&](std::string_view name) {
    const Setting* other = job.find(name);
    return other != nullptr && other->find(key) != nullptr;
  };
  if (table == "parameters" || table == "sweep") {
    if (has("parameters") || has("sweep")) return;
  } else if ((table != "inputs" && table != "tables") || has(table)) {
    return;
  }
  const Setting* defined = job.find(table);
  const bool has_others = defined != nullptr && !defined->items.empty();
  throw InputError("{4}{0}.{1}: the job file has no {2} under [{0}]; {3}", table, printable(key),
                   in_quotes(key),
                   has_others ? suggestion(key, defined->keys()) : "define it there first", flag);
}

}  // namespace

void apply_assignment(Setting& job, std::string_view assignment, NewNames new_names) {
  const std::size_t equals = assignment.find('=');
  const std::string_view path = trimmed(assignment.substr(0, equals));
  const std::vector<std::string> keys = split_at_dots(path);
  if (equals == std::string_view::npos || (keys.size() < 2 && path != "name")) {
    fail_malformed(job, assignment, keys.back());
  }
  if (new_names == NewNames::refused && keys.size() > 1)
    check_defined(job, keys[0], keys[1], "--set ");

  const std::string name = "--set " + printable(path);
  const std::string_view value = trimmed(assignment.substr(equals + 1));
  // The shell eats quotes, so a plain word needs none.
  const bool is_toml = value.find_first_of("[{\"'") == 0;
  put(job, keys,
      is_toml ? parse_toml_value(value, name)
              : Setting{.kind = Kind::word, .name = name, .text = std::string(value)});
}

void apply_keywords(Setting& job, const Setting& keywords, NewNames new_names) {
  for (const Setting& keyword : keywords.items) {
    const std::string home = table_of_keyword(keyword.key);
    if (keyword.key == "name") {
      put(job, {keyword.key}, keyword);
      continue;
    }
    if (home.empty()) keyword.expect(Kind::table, "{ name = value }");
    const std::string& table = home.empty() ? keyword.key : home;
    if (job.find(table) == nullptr) put(job, {table}, {.name = table});
    for (const Setting& entry : home.empty() ? keyword.items : std::vector{keyword}) {
      if (new_names == NewNames::refused) check_defined(job, table, entry.key, "");
      put(job, {table, entry.key}, entry);
    }
  }
}

void apply_flag(Setting& job, const std::vector<std::string>& keys, std::string_view flag,
                const std::optional<std::string>& value) {
  if (value) put(job, keys, {.kind = Kind::word, .name = std::string(flag), .text = *value});
}

}  // namespace dicemill
