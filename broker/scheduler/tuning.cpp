#include "broker/scheduler/tuning.hpp"

#include <fnmatch.h>

#include <sstream>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/protocol/hints.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_tune_rules = 1000;

bool is_same_hint(const wire::Hint& one, const wire::Hint& other) {
  return one.channel == other.channel && one.key == other.key;
}

}  // namespace

std::vector<wire::HintStatus> explain_hints(const TuneRules& rules, const JobState& job) {
  std::vector<wire::HintStatus> values;
  for (const wire::Hint& hint : list_hints(default_hints())) {
    values.push_back({job.id, job.name, hint, "default"});
  }
  const auto overrule = [&](const wire::Hint& hint, const char* source, const std::string& rule) {
    for (wire::HintStatus& value : values) {
      if (is_same_hint(value.hint, hint)) value = {job.id, job.name, hint, source, rule};
    }
  };
  for (const wire::Hint& hint : list_hints(job.hints.from_code)) overrule(hint, "code", "");
  for (const wire::Hint& hint : list_hints(job.hints.from_file)) overrule(hint, "job file", "");
  for (const auto& [jobs, hint] : rules) {
    if (jobs == job.name || fnmatch(jobs.c_str(), job.name.c_str(), 0) == 0) {
      overrule(hint, "tune", jobs);
    }
  }
  return values;
}

Channels resolve_hints(const TuneRules& rules, const JobState& job) {
  const auto usual = list_hints(default_hints());
  const auto values = explain_hints(rules, job);
  std::vector<wire::Hint> unusual;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].hint != usual[i]) unusual.push_back(values[i].hint);
  }
  return read_hints(unusual);
}

TuneRules change_rules(TuneRules rules, const TuneRules& changes) {
  if (changes.size() > most_tune_rules) throw InputError("more than {} rules", most_tune_rules);
  bool does_something = changes.empty();
  for (const wire::TuneRule& change : changes) {
    if (change.jobs.empty() || printable(change.jobs) != change.jobs) {
      throw InputError("'{}' is no pattern for jobs' names; try 'post*'", printable(change.jobs));
    }
    const std::vector<wire::Hint> hints = list_hints(read_hints({change.hint}));
    const auto removed = std::erase_if(rules, [&](const wire::TuneRule& rule) {
      return rule.jobs == change.jobs && is_same_hint(rule.hint, change.hint);
    });
    for (const wire::Hint& hint : hints) rules.push_back({change.jobs, hint});
    does_something = does_something || removed > 0 || !hints.empty();
  }
  if (!does_something) {
    throw InputError("there is no such rule for '{}' to unset; `dicemill tune` lists the rules",
                     changes.front().jobs);
  }
  if (rules.size() > most_tune_rules) {
    throw InputError("a farm keeps at most {} rules; unset some that `dicemill tune` lists",
                     most_tune_rules);
  }
  return rules;
}

// A line reads "results mode latency post*".
TuneRules load_rules(const fs::path& file) {
  if (!fs::exists(file)) return {};
  std::istringstream lines(read_file(file));
  TuneRules rules;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    auto& [jobs, hint] = rules.emplace_back();
    std::getline((words >> hint.channel >> hint.key >> hint.value).ignore(), jobs);
  }
  try {
    return change_rules({}, rules);
  } catch (const InputError& error) {
    throw InputError("{} is damaged ({}); remove it to forget what `dicemill tune` has set",
                     file.string(), error.what());
  }
}

void save_rules(const fs::path& file, const TuneRules& rules) {
  std::string text;
  for (const auto& [jobs, hint] : rules) {
    text += fmt::format("{} {} {} {}\n", hint.channel, hint.key, hint.value, jobs);
  }
  write_durable_file(file, text);
}

}  // namespace dicemill
