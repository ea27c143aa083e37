#include <fnmatch.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/output/text_table.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "common/client/steering.hpp"
#include "common/protocol/hints.hpp"

namespace dicemill {
namespace {

bool fits_pattern(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

/// What "post*/results" names. Without a slash, all of the jobs' channels.
struct TuneTarget {
  explicit TuneTarget(const std::string& typed) {
    const std::size_t slash = typed.rfind('/');
    jobs = typed.substr(0, slash);
    if (jobs.empty() || jobs.size() > wire::longest_name || printable(jobs) != jobs ||
        (slash == std::string::npos && jobs.find('=') != std::string::npos)) {
      throw InputError(
          "name jobs and a channel first, as in: dicemill tune 'post*/results' "
          "mode=throughput");
    }
    const std::string pattern = slash == std::string::npos ? "*" : typed.substr(slash + 1);
    for (const std::string_view name : channel_names) {
      if (fits_pattern(pattern, std::string(name))) channels.emplace_back(name);
    }
    Channels any;
    if (channels.empty()) channel_named(any, pattern);  // throws an error that lists the channels
  }

  [[nodiscard]] bool has(const std::string& channel) const {
    return std::find(channels.begin(), channels.end(), channel) != channels.end();
  }

  std::string jobs;
  std::vector<std::string> channels;
};

wire::Tune rules_typed(const TuneTarget& target, const std::vector<std::string>& settings) {
  wire::Tune order;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || setting.size() > wire::longest_name) {
      throw InputError("'{}' is no setting such as mode=latency; put a pattern in quotes",
                       printable(setting));
    }
    for (const std::string& channel : target.channels) {
      const wire::Hint hint{channel, setting.substr(0, equals), setting.substr(equals + 1)};
      read_hints({hint});  // reports a mistake before connecting to the farm
      order.rules.push_back({target.jobs, hint});
    }
  }
  return order;
}

std::string hint_text(const wire::Hint& hint) {
  if (hint.key != "rate_limit") return hint.value;
  return hint.value == "0" ? "none" : size_text(parse_size(hint.value, hint.key)) + "/s";
}

void print_tuning(const wire::Tuning& tuning) {
  std::vector<TextRow> rows = {{"JOB", "NAME", "CHANNEL", "HINT", "VALUE", "FROM"}};
  for (const auto& [job, name, hint, source, rule] : tuning.values) {
    rows.push_back({std::to_string(job), name, hint.channel, hint.key, hint_text(hint),
                    rule.empty() ? source : source + " " + shell_word(rule + "/" + hint.channel)});
  }
  rows.size() > 1 ? print_table(rows) : fmt::print("no such job is running\n\n");
  rows = {{"RULE", "HINT", "VALUE"}};
  for (const auto& [jobs, hint] : tuning.rules) {
    rows.push_back({jobs + "/" + hint.channel, hint.key, hint_text(hint)});
  }
  rows.size() > 1 ? print_table(rows) : fmt::print("no rules\n");
}

void print_tuning_json(const wire::Tuning& tuning) {
  using Object = nlohmann::ordered_json;
  const auto with_hint = [](Object object, const wire::Hint& hint) {
    object["channel"] = hint.channel;
    object["hint"] = hint.key;
    object["value"] = hint.key == "mode" ? Object(hint.value) : Object::parse(hint.value);
    return object;
  };
  Object all = {{"values", Object::array()}, {"rules", Object::array()}};
  for (const auto& [job, name, hint, source, rule] : tuning.values) {
    Object value = with_hint({{"job", job}, {"name", name}}, hint);
    value["source"] = source;
    value["rule"] = rule.empty() ? Object() : Object(rule);
    all["values"].push_back(std::move(value));
  }
  for (const auto& [jobs, hint] : tuning.rules) {
    all["rules"].push_back(with_hint({{"jobs", jobs}}, hint));
  }
  fmt::print("{}\n", all.dump(-1, ' ', true, Object::error_handler_t::replace));
}

}  // namespace

CommandAction declare_tune(Flags& flags) {
  const auto& pattern = flags.optional_positional(
      "JOBS/CHANNEL", "Such as 'post*/results'; the channels are tasks, results and files");
  const auto& typed = flags.positionals(
      "HINT=VALUE",
      "mode=latency|throughput, compress=true|false, rate_limit=10M|none, priority=-100..100; "
      "'unset' as a value removes the rule. With none, show what is in force");
  const auto& unset = flags.flag("--unset", "Remove all rules that were set with this pattern");
  const auto& json = flags.flag("--json", "Print JSON");
  const FarmFlag farm(flags);
  return [&, farm] {
    if (unset && (!pattern || !typed.empty())) {
      throw InputError("--unset takes a pattern and nothing else; for one hint, say mode=unset");
    }
    std::vector<std::string> settings = typed;
    for (const std::string_view key : hint_keys) {
      if (unset) settings.push_back(fmt::format("{}=unset", key));
    }
    const TuneTarget target(pattern.value_or("*"));
    const wire::Tune order = rules_typed(target, settings);
    wire::Tuning tuning = tune(farm.require(settings.empty() ? Role::watch : Role::submit), order);
    std::erase_if(tuning.values, [&](const wire::HintStatus& value) {
      return !fits_pattern(target.jobs, value.name) || !target.has(value.hint.channel);
    });
    json ? print_tuning_json(tuning) : print_tuning(tuning);
    return 0;
  };
}

}  // namespace dicemill
