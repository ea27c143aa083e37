#include "cli/report/overrides.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "common/input/toml.hpp"
#include "sampler/job/sections/bounds.hpp"
#include "sampler/job/sections/histograms.hpp"
#include "sampler/job/sections/inputs.hpp"

namespace dicemill::report {
namespace {

/// As a TOML integer, -0 would lose its sign.
std::string toml_number(double value) {
  return value == 0 && std::signbit(value) ? "-0.0" : fmt::format("{}", value);
}

template <typename Items, typename Write>
std::string toml_list(const Items& items, const Write& write) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + write(item);
  return "[" + text + "]";
}

std::string toml_strings(const std::vector<std::string>& texts) {
  return toml_list(texts, toml_string);
}

std::string toml_numbers(const std::vector<double>& values) {
  return toml_list(values, toml_number);
}

std::string toml_bounds(const std::vector<Bounds>& bounds) {
  return toml_list(bounds, [](const Bounds& each) { return toml_numbers({each.low, each.high}); });
}

std::string toml_input(const Input& input) {
  const std::string first = toml_number(input.first);
  const std::string second = toml_number(input.second);
  switch (input.distribution) {
    case Distribution::normal:
      return fmt::format("{{normal = {{mean = {}, sd = {}}}}}", first, second);
    case Distribution::lognormal:
      return fmt::format("{{lognormal = {{mu = {}, sigma = {}}}}}", first, second);
    case Distribution::exponential:
      return fmt::format("{{exponential = {{mean = {}}}}}", first);
    default:
      return fmt::format("{{uniform = [{}, {}]}}", first, second);
  }
}

/// What a job file says need not be valid if a flag replaced it; then it does not hold.
template <typename Check>
bool holds(const Setting* setting, const Check& check) {
  try {
    return setting != nullptr && check(*setting);
  } catch (const InputError&) {
    return false;
  }
}

bool has_edges(const Setting* setting, const Histogram& histogram) {
  return holds(setting, [&](const Setting& entry) {
    return read_histograms({entry})[0].edges == histogram.edges;
  });
}

/// As a range, if that gives the very same edges.
std::string toml_histogram(const Histogram& histogram) {
  const auto each_axis = [&](const auto& write) {
    return histogram.edges.size() == 1 ? write(histogram.edges[0])
                                       : toml_list(histogram.edges, write);
  };
  using Edges = std::vector<double>;
  for (const char* scale : {"", ", scale = \"log\""}) {
    std::string text = fmt::format(
        "{{range = {}, bins = {}{}}}", each_axis([](const Edges& edges) {
          return toml_numbers({edges.front(), edges.back()});
        }),
        each_axis([](const Edges& edges) { return std::to_string(edges.size() - 1); }), scale);
    Setting entry = parse_toml_value(text, histogram.name);
    entry.key = histogram.name;
    if (has_edges(&entry, histogram)) return text;
  }
  return fmt::format("{{edges = {}}}", each_axis(toml_numbers));
}

std::string toml_program(const ProgramVariant& program) {
  std::string text = "{command = " + toml_strings(program.command);
  if (!program.files.empty()) text += ", files = " + toml_strings(program.files);
  if (!program.needs.empty()) text += ", needs = " + toml_strings(program.needs);
  return text + (program.serve ? ", serve = true}" : "}");
}

/// A string, or a list of them.
std::vector<std::string> words_in(const Setting* setting) {
  if (setting == nullptr) return {};
  if (setting->kind != Setting::Kind::list) return {setting->text};
  std::vector<std::string> words;
  words.reserve(setting->items.size());
  for (const Setting& item : setting->items) words.push_back(item.text);
  return words;
}

/// A program needs a CPU unless it says otherwise.
std::set<std::string> special_needs(const std::vector<std::string>& needs) {
  std::set<std::string> special(needs.begin(), needs.end());
  special.erase("cpu");
  return special;
}

bool is_program(const Setting& entry, const ProgramVariant& program) {
  const Setting* serve = entry.find("serve");
  return words_in(entry.find("command")) == program.command &&
         special_needs(words_in(entry.find("needs"))) == special_needs(program.needs) &&
         (serve != nullptr && serve->boolean()) == program.serve;
}

class Differences {
 public:
  explicit Differences(const Setting& written) : written_(written) {}

  [[nodiscard]] const Setting* at(std::string_view table, std::string_view key) const {
    return setting_at(written_, table, key);
  }

  void set(std::string_view table, std::string_view key, const std::string& value) {
    assignments.push_back(fmt::format("{}.{}={}", table, key, value));
  }

  template <typename Check>
  void set_unless(std::string_view table, std::string_view key, const std::string& value,
                  const Check& is_written) {
    if (!holds(at(table, key), is_written)) set(table, key, value);
  }

  void set_words(std::string_view table, std::string_view key,
                 const std::vector<std::string>& words, const std::vector<std::string>& usual) {
    const Setting* given = at(table, key);
    if ((given != nullptr ? words_in(given) : usual) != words) set(table, key, toml_strings(words));
  }

  std::vector<std::string> assignments;

 private:
  const Setting& written_;
};

void compare_domain(Differences& found, const Setting& written, const Model& model) {
  const std::string bounds = toml_bounds(model.bounds);
  const Setting none;
  const Setting* table = written.find("model");
  if (!holds(table != nullptr ? table : &none,
             [&](const Setting& given) { return toml_bounds(read_bounds(given)) == bounds; })) {
    found.set("model", "dimensions", std::to_string(model.bounds.size()));
    if (found.at("model", "bounds") != nullptr ||
        bounds != toml_bounds(std::vector<Bounds>(model.bounds.size()))) {
      found.set("model", "bounds", bounds);
    }
  }
  for (const Input& input : model.inputs) {
    found.set_unless("inputs", input.name, toml_input(input), [&](const Setting& given) {
      return toml_input(read_input(given)) == toml_input(input);
    });
  }
}

void compare_parameters(Differences& found, const Job& job) {
  for (const Parameter& parameter : job.model.parameters) {
    const std::string& name = parameter.name;
    if (std::ranges::count(job.sweep, name, &SweptParameter::name) > 0) continue;
    const std::string value = toml_number(parameter.value);
    // Setting a parameter also takes it out of the file's sweep.
    found.set_unless("parameters", name, value, [&](const Setting& given) {
      return toml_number(given.number()) == value && found.at("sweep", name) == nullptr;
    });
  }
  for (const SweptParameter& swept : job.sweep) {
    const std::string values = toml_numbers(swept.values);
    found.set_unless("sweep", swept.name, values, [&](const Setting& given) {
      return toml_list(given.items,
                       [](const Setting& item) { return toml_number(item.number()); }) == values;
    });
  }
}

void compare_programs(Differences& found, const Model& model) {
  if (model.programs.empty()) return;
  found.set_unless("model", "program", toml_list(model.programs, toml_program),
                   [&](const Setting& given) {
                     return std::ranges::equal(given.items, model.programs, is_program);
                   });
  if (model.samples_per_call == 0) return;
  found.set_unless("model", "samples_per_call", std::to_string(model.samples_per_call),
                   [&](const Setting& given) { return given.count() == model.samples_per_call; });
}

}  // namespace

const Setting* setting_at(const Setting& written, std::string_view table, std::string_view key) {
  const Setting* found = written.find(table);
  return found == nullptr ? nullptr : found->find(key);
}

// JSON's escapes are TOML's too.
std::string toml_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::vector<std::string> assignments_between(const Setting& written, const Job& job) {
  Differences found(written);
  compare_domain(found, written, job.model);
  found.set_words("model", "outputs", job.model.outputs, Model().outputs);
  compare_programs(found, job.model);
  compare_parameters(found, job);
  for (const Histogram& histogram : job.model.histograms) {
    if (has_edges(found.at("histograms", histogram.name), histogram)) continue;
    found.set("histograms", histogram.name, toml_histogram(histogram));
  }
  for (const Derived& derived : job.derived) {
    found.set_unless("derived", derived.name, toml_string(derived.expression),
                     [&](const Setting& given) { return given.text == derived.expression; });
  }
  found.set_words("sampler", "targets", job.targets, {});
  found.set_words("sampler", "command", job.command, {});
  return std::move(found.assignments);
}

}  // namespace dicemill::report
