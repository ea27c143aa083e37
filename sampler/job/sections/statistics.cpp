#include "sampler/job/sections/statistics.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "common/base/limits.hpp"
#include "common/input/plain_text.hpp"
#include "dicemill/statistics.hpp"
#include "kernels/layout.hpp"
#include "kernels/portable/columns.h"
#include "sampler/job/keys.hpp"

namespace dicemill {
namespace {

std::vector<double> read_probabilities(const Setting* list) {
  if (list == nullptr) return {};
  std::vector<double> all;
  for (const Setting& item :
       list->kind == Setting::Kind::list ? std::span(list->items) : std::span(list, 1)) {
    const double p = item.number();
    if (p <= 0 || p >= 1)
      item.fail("must be a probability between 0 and 1, not {}; write 99.9% as 0.999", p);
    if (all.size() == limits::tails)
      list->fail("is past the limit of {}; use fewer", limits::tails);
    if (std::ranges::count(all, p) == 0) all.push_back(p);
  }
  return all;
}

Statistics read_wanted(const Setting& entry, const Model& model) {
  entry.expect(Setting::Kind::table, "{ sd = true, quantiles = [0.05, 0.95] }");
  check_keys(entry, {"sd", "quantiles", "shortfall", "sensitivity"});
  const auto flag = [&](const char* key) {
    return entry.find(key) != nullptr && entry.find(key)->boolean();
  };
  Statistics wanted{.sd = flag("sd"),
                    .quantiles = read_probabilities(entry.find("quantiles")),
                    .shortfall = read_probabilities(entry.find("shortfall")),
                    .sensitivity = flag("sensitivity")};
  if (!wanted.sensitivity) return wanted;
  const Setting& key = entry.at("sensitivity", "");
  if (model.axes() == 0) key.fail("needs inputs to compare; make the model's draws [inputs]");
  if (std::ranges::any_of(model.inputs, &Input::is_path)) {
    key.fail(
        "cannot be had with a `brownian` input, whose steps are not sampled one by one; drop that "
        "input and draw its steps with normal(s), so that they count together as one more input");
  }
  if (!model.correlations.empty()) {
    key.fail(
        "cannot be had with correlated inputs, whose variance does not split into a share for "
        "each; "
        "drop the correlations for this run, or build the inputs from independent ones in the "
        "model");
  }
  return wanted;
}

/// Statistics and log outputs need each single sample, and a method that knows them.
void check_sampling(const Job& job, const Setting& where) {
  if (job.model.samples_per_call > 0) {
    where.fail(
        "needs single samples, but this program prints averages; name inputs in its command, such "
        "as {{load}}, or use serve = true");
  }
  if (!job.command.empty()) where.fail("needs a built-in method; drop `command` under [sampler]");
}

void check_size(const Model& model, const Setting& where) {
  const auto indices = std::ranges::count(model.statistics, true, &Statistics::sensitivity);
  if (2 * indices * model.axes() > limits::sobol_indices)
    where.fail("asks for over {} Sobol indices; use fewer outputs or inputs",
               limits::sobol_indices);
  const Layout layout(model);
  if (std::cmp_greater(std::ranges::count(layout.columns, DM_BEYOND, &Column::kind), limits::tails))
    where.fail("asks for over {} quantiles and shortfalls in all; use fewer", limits::tails);
  if (std::max(layout.shape.outputs, estimate_names(model).size()) > limits::outputs)
    where.fail("takes the outputs past the limit of {}; use fewer", limits::outputs);
}

}  // namespace

void read_statistics(Job& job, const Setting& settings) {
  Model& model = job.model;
  if (const Setting* logs = settings.at("model", "").find("log_outputs")) {
    check_sampling(job, *logs);
    for (const std::string& output : model.log_outputs) {
      if (std::ranges::count(model.outputs, estimate_name(model, output)) > 0)
        logs->fail("gives the result 'log_{}', which is an output's name; rename that", output);
    }
  }
  std::set<std::string> seen;
  for (const Setting& entry : entries_of(settings, "statistics", limits::outputs)) {
    const std::vector<std::string> outputs = named_by(entry.key, model.outputs);
    if (outputs.empty()) entry.fail("names no output; {}", suggestion(entry.key, model.outputs));
    Statistics wanted = read_wanted(entry, model);
    if (wanted == Statistics{}) continue;
    check_sampling(job, entry);
    if (model.bounds != std::vector<Bounds>(model.bounds.size())) {
      entry.fail(
          "needs a probability distribution, but `bounds` make the output an integral; make each "
          "coordinate an input, such as {{ uniform = [0, 2] }}");
    }
    for (const std::string& output : outputs) {
      if (std::ranges::count(model.log_outputs, output) > 0)
        entry.fail(
            "is for a log output; give the same value to a plain output too, and ask for that");
      if (!seen.insert(output).second)
        entry.fail("asks for {} a second time; keep one entry", in_quotes(output));
      wanted.output = output;
      model.statistics.push_back(wanted);
    }
  }
  if (!model.statistics.empty()) check_size(model, settings.at("statistics", ""));
}

}  // namespace dicemill
