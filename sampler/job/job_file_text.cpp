// Writes a job as a job file.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "common/base/os/files.hpp"
#include "common/input/toml.hpp"
#include "kernels/layout.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/job/sections/distributions.hpp"
#include "sampler/job/sections/edges.hpp"

namespace dicemill {
namespace {

// As an integer, TOML would lose the sign of a zero.
std::string toml_value(double x) { return x == 0 && std::signbit(x) ? "-0.0" : fmt::to_string(x); }
std::string toml_value(const std::string& text) { return toml_string(text); }
std::string toml_value(bool flag) { return fmt::to_string(flag); }
std::string toml_value(int number) { return fmt::to_string(number); }

// TOML's own integers end at 2^63.
std::string toml_value(std::uint64_t count) {
  return count > INT64_MAX ? fmt::format("\"{}\"", count) : fmt::to_string(count);
}

std::string toml_value(const Bounds& bounds) {
  return fmt::format("[{}, {}]", toml_value(bounds.low), toml_value(bounds.high));
}

template <typename Item>
std::string toml_value(const std::vector<Item>& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const Item& item : items) texts.push_back(toml_value(item));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string toml_value(const Input& input) {
  const DistributionForm& form = form_of(input.distribution);
  const std::array numbers = {input.first, input.second, input.third, input.fourth};
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < form.keys.size(); ++i)
    keys.push_back(fmt::format("{} = {}", form.keys[i], toml_value(numbers.at(i))));
  if (!input.values.empty()) keys.push_back("values = " + toml_value(input.values));
  if (!input.weights.empty()) keys.push_back("weights = " + toml_value(input.weights));
  if (!input.table.empty())
    keys.push_back(fmt::format("table = {}, column = {}", toml_value(input.table), input.column));
  if (input.distribution == Distribution::quantile && input.first != 0)
    keys.emplace_back("smooth = true");
  std::string text = fmt::format("{} = {{ {} }}", form.name, fmt::join(keys, ", "));
  if (input.shift != 0) text += ", shift = " + toml_value(input.shift);
  if (input.truncate != Input().truncate) text += ", truncate = " + toml_value(input.truncate);
  if (input.count > 0) text += fmt::format(", count = {}", input.count);
  return "{ " + text + " }";
}

std::string toml_value(const Statistics& wanted) {
  std::vector<std::string> keys;
  if (wanted.sd) keys.emplace_back("sd = true");
  if (!wanted.quantiles.empty()) keys.push_back("quantiles = " + toml_value(wanted.quantiles));
  if (!wanted.shortfall.empty()) keys.push_back("shortfall = " + toml_value(wanted.shortfall));
  if (wanted.sensitivity) keys.emplace_back("sensitivity = true");
  return fmt::format("{{ {} }}", fmt::join(keys, ", "));
}

/// By its ranges where that gives the very same edges, of which there may be a million.
std::string toml_value(const Histogram& histogram) {
  std::vector<Bounds> ranges;
  std::vector<std::uint64_t> bins;
  std::vector<std::string> scales;
  for (const std::vector<double>& edges : histogram.edges) {
    if (edges.size() < 2) break;
    const Bounds range = ranges.emplace_back(Bounds{edges.front(), edges.back()});
    const std::size_t count = bins.emplace_back(edges.size() - 1);
    if (edges == linear_edges(range, count)) {
      scales.emplace_back("linear");
    } else if (range.low > 0 && edges == log_edges(range, count)) {
      scales.emplace_back("log");
    }
  }
  if (scales.size() < histogram.edges.size())
    return fmt::format("{{ edges = {} }}", toml_value(histogram.edges));
  return fmt::format("{{ range = {}, bins = {}, scale = {} }}", toml_value(ranges),
                     toml_value(bins), toml_value(scales));
}

std::string toml_key(const std::string& key) {
  const auto is_bare = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  return key.empty() || !std::all_of(key.begin(), key.end(), is_bare) ? toml_string(key) : key;
}

template <typename Value>
std::string toml_line(const std::string& key, const Value& value) {
  return fmt::format("{} = {}\n", toml_key(key), toml_value(value));
}

template <typename Value>
std::string toml_line(const std::string& key, const std::optional<Value>& value) {
  return value ? toml_line(key, *value) : "";
}

template <typename Value>
std::string line_unless(const std::string& key, const Value& value, const Value& usual = {}) {
  return value == usual ? "" : toml_line(key, value);
}

std::string toml_table(std::string_view name, const std::string& lines) {
  return lines.empty() ? "" : fmt::format("\n[{}]\n{}", name, lines);
}

template <typename Item, typename Value>
std::string named_lines(const std::vector<Item>& items, const Value& value_of) {
  std::string lines;
  for (const Item& item : items) lines += toml_line(item.name, std::invoke(value_of, item));
  return lines;
}

std::string correlations_text(const Model& model) {
  std::string of_values, of_ranks;
  for (const Correlation& each : model.correlations) {
    (each.is_of_ranks ? of_ranks : of_values) +=
        toml_key(each.first) + "." + toml_line(each.second, each.value);
  }
  return toml_table("correlations", of_values) + toml_table("rank_correlations", of_ranks);
}

std::string statistics_text(const Model& model) {
  std::string lines;
  for (const Statistics& wanted : model.statistics) lines += toml_line(wanted.output, wanted);
  return toml_table("statistics", lines);
}

std::string model_text(const Model& model, const fs::path& source) {
  const Model usual;
  std::string lines = line_unless("expression", model.expression);
  lines += line_unless("source", source.string());
  const bool is_unit_cube = model.bounds == std::vector<Bounds>(model.bounds.size());
  lines += is_unit_cube ? line_unless<std::uint64_t>("dimensions", model.bounds.size())
                        : toml_line("bounds", model.bounds);
  if (model.outputs != usual.outputs || std::ranges::count(model.log_outputs, "value") > 0)
    lines += toml_line("outputs", declared_outputs(model.outputs));
  lines += line_unless("log_outputs", declared_outputs(model.log_outputs));
  lines += line_unless("timeout", model.timeout_seconds, usual.timeout_seconds);
  lines += line_unless("samples_per_call", model.samples_per_call);
  lines += line_unless("retries", model.retries, usual.retries);
  for (const ProgramVariant& program : model.programs) {
    lines +=
        toml_table("[model.program]",
                   toml_line("command", program.command) + line_unless("files", program.files) +
                       line_unless("needs", program.needs) + line_unless("serve", program.serve));
  }
  return toml_table("model", lines) +
         toml_table("inputs", named_lines(model.inputs, std::identity())) +
         correlations_text(model) + statistics_text(model) +
         toml_table("parameters", named_lines(model.parameters, &Parameter::value)) +
         toml_table("histograms", named_lines(model.histograms, std::identity()));
}

std::string hints_text(const std::string& channel, const ChannelHints& hints) {
  const std::string mode = hints.mode == ChannelMode::latency ? "latency" : "throughput";
  return toml_table("channels." + channel, (hints.mode ? toml_line("mode", mode) : "") +
                                               toml_line("compress", hints.compress) +
                                               toml_line("rate_limit", hints.rate_limit) +
                                               toml_line("priority", hints.priority));
}

}  // namespace

std::string goal_text(const Goal& goal) {
  return (goal.has_default_target ? "" : toml_line("rel_error", goal.rel_error)) +
         toml_line("abs_error", goal.abs_error) +
         (goal.has_default_budget ? "" : toml_line("samples", goal.samples)) +
         toml_line("time_limit", goal.time_limit_seconds);
}

std::string text_to_check(const Job& job, const fs::path& source) {
  // These two are what a run calls a sampler of the user's own.
  const bool names_method = job.method != "command" && job.method != "custom";
  return model_text(job.model, source) +
         toml_table("derived", named_lines(job.derived, &Derived::expression)) +
         toml_table("sweep", named_lines(job.sweep, &SweptParameter::values)) +
         toml_table("sampler",
                    (names_method ? line_unless("method", job.method, Job().method) : "") +
                        line_unless("command", job.command) + line_unless("targets", job.targets) +
                        goal_text(job.goal) + toml_line("seed", job.seed) +
                        toml_line("looks", job.looks)) +
         hints_text("tasks", job.channels.tasks) + hints_text("results", job.channels.results) +
         hints_text("files", job.channels.files);
}

std::string job_file_text(const Job& job) {
  const auto file_of = [](const Table& table) {
    return table.name + (table.depth > 0 ? ".npy" : ".csv");
  };
  fs::path source = job.model.source;
  if (!source.empty())
    source = fs::absolute(job.working_folder / source).lexically_proximate(job.folder);
  return toml_line("name", job.name) + text_to_check(job, source) +
         toml_table("tables", named_lines(job.model.tables, file_of));
}

}  // namespace dicemill
