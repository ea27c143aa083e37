#include "sampler/job/keys.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/suggest.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;
using Words = std::vector<std::string>;

struct Section {
  std::string name;
  /// Empty where the user chooses the keys.
  Words keys;
  /// What each of the user's own keys holds.
  Kind entries = Kind::table;
};

const std::vector<Section>& sections() {
  static const std::vector<Section> all = {
      {"model",
       {"source", "expression", "program", "dimensions", "bounds", "outputs", "log_outputs",
        "timeout", "samples_per_call", "retries"}},
      {"inputs", {}, Kind::table},
      {"correlations", {}, Kind::table},
      {"rank_correlations", {}, Kind::table},
      {"statistics", {}, Kind::table},
      {"parameters", {}, Kind::number},
      {"tables", {}, Kind::string},
      {"histograms", {}, Kind::table},
      {"derived", {}, Kind::string},
      {"sweep", {}, Kind::list},
      {"sampler",
       {"method", "command", "targets", "rel_error", "abs_error", "samples", "time_limit", "seed",
        "looks"}},
      {"channels", {"tasks", "results", "files"}},
  };
  return all;
}

bool contains(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// The tables that have `key` among their fixed keys; "" for the top of the file.
Words homes_of(std::string_view key) {
  Words homes;
  if (key == "name") homes.emplace_back();
  if (contains(program_keys(), key)) homes.emplace_back("[model.program]");
  for (const auto& section : sections()) {
    if (contains(section.keys, key)) homes.push_back(section.name);
  }
  return homes;
}

std::string advice_to_move(const Setting& entry, const std::string& home) {
  if (entry.place.empty()) {
    return home.empty() ? "use --name" : fmt::format("write {}.{}", home, entry.key);
  }
  return home.empty() ? "move it to the top of the file, above the first table"
                      : fmt::format("move it under [{}]", home);
}

void fail_if_at_home_elsewhere(const Setting& entry) {
  Words advice = homes_of(entry.key);
  for (std::string& home : advice) home = advice_to_move(entry, home);
  if (!advice.empty()) entry.fail("is in the wrong table; {}", fmt::join(advice, ", or "));
}

[[noreturn]] void fail_unknown(const Setting& entry, const Words& known) {
  fail_if_at_home_elsewhere(entry);
  if (!nearest(entry.key, known)) {
    for (const auto& section : sections()) {
      if (const auto meant = nearest(entry.key, section.keys)) {
        entry.fail("is an unknown key; did you mean '{}', under [{}]?", *meant, section.name);
      }
    }
  }
  entry.fail("is an unknown key; {}", suggestion(entry.key, known));
}

// A key added at the end of a file lands in whichever table came last. Users may well call a
// parameter `seed`, but one called `rel_error` is a target that would be lost without a word.
void check_strays(const Setting& table, Kind expected) {
  for (const auto& entry : table.items) {
    const bool fits = entry.kind == expected || entry.kind == Kind::word;
    if (!fits || entry.key.ends_with("_error")) fail_if_at_home_elsewhere(entry);
  }
}

bool is_c_identifier(std::string_view name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos &&
         (name.front() < '0' || name.front() > '9');
}

bool is_c_keyword(std::string_view name) {
  static const Words keywords = {
      "asm",          "auto",     "bool",     "break",      "case",      "char",
      "const",        "continue", "default",  "do",         "double",    "else",
      "enum",         "extern",   "false",    "float",      "for",       "goto",
      "if",           "inline",   "int",      "long",       "register",  "restrict",
      "return",       "short",    "signed",   "sizeof",     "static",    "struct",
      "switch",       "true",     "typedef",  "typeof",     "union",     "unsigned",
      "void",         "volatile", "while",    "_Alignas",   "_Alignof",  "_Atomic",
      "_Bool",        "_Complex", "_Generic", "_Imaginary", "_Noreturn", "_Static_assert",
      "_Thread_local"};
  return contains(keywords, name);
}

}  // namespace

const Words& program_keys() {
  static const Words keys = {"command", "files", "needs", "serve"};
  return keys;
}

void check_keys(const Setting& table, const Words& known) {
  for (const auto& entry : table.items) {
    if (!contains(known, entry.key)) fail_unknown(entry, known);
  }
}

void check_layout(const Setting& job) {
  Words top = {"name"};
  for (const auto& section : sections()) top.push_back(section.name);
  check_keys(job, top);

  for (const auto& section : sections()) {
    const Setting* table = job.find(section.name);
    if (table == nullptr) continue;
    table->expect(Kind::table, fmt::format("[{}], with its keys on the next lines", section.name));
    if (section.keys.empty()) {
      check_strays(*table, section.entries);
    } else {
      check_keys(*table, section.keys);
    }
  }
}

Words job_keywords() {
  Words all = {"name"};
  for (const auto& section : sections()) {
    all.push_back(section.name);
    if (section.name != "channels") all.insert(all.end(), section.keys.begin(), section.keys.end());
  }
  return all;
}

std::string table_of_keyword(std::string_view keyword) {
  for (const auto& section : sections()) {
    if (contains(section.keys, keyword)) return section.name;
  }
  return "";
}

const std::vector<Setting>& entries_of(const Setting& job, std::string_view key,
                                       std::size_t limit) {
  static const std::vector<Setting> none;
  const Setting* table = job.find(key);
  if (table == nullptr) return none;
  if (table->items.size() > limit) {
    table->fail("has {} entries, past the limit of {}; use fewer", table->items.size(), limit);
  }
  return table->items;
}

Words named_by(const std::string& name, const Words& names) {
  Words found;
  std::ranges::copy_if(names, std::back_inserter(found), [&](const std::string& each) {
    return each.starts_with(name) && (each.size() == name.size() || each[name.size()] == '[');
  });
  return found;
}

const std::string& c_name(const std::string& name, const Setting& where) {
  if (!is_c_identifier(name)) {
    throw InputError(
        "{}: {} is not a C identifier; use letters, digits and underscores, with no digit first",
        where.label(), in_quotes(name));
  }
  if (is_c_keyword(name)) {
    throw InputError("{0}: '{1}' is a C keyword; choose another name, such as '{1}_'",
                     where.label(), name);
  }
  return name;
}

}  // namespace dicemill
