#include "sampler/job/job_file.hpp"

#include "common/base/limits.hpp"
#include "common/base/os/files.hpp"
#include "common/base/text.hpp"
#include "common/input/plain_text.hpp"
#include "common/input/toml.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/overrides.hpp"
#include "sampler/job/python_process.hpp"
#include "sampler/job/sections/channels.hpp"
#include "sampler/job/sections/derived.hpp"
#include "sampler/job/sections/model.hpp"
#include "sampler/job/sections/programs.hpp"
#include "sampler/job/sections/statistics.hpp"
#include "sampler/job/sections/sweep.hpp"

namespace dicemill {
namespace {

void apply_goal_flags(Setting& job, const JobOverrides& overrides) {
  apply_flag(job, {"sampler", "rel_error"}, "--rel-error", overrides.rel_error);
  apply_flag(job, {"sampler", "abs_error"}, "--abs-error", overrides.abs_error);
  apply_flag(job, {"sampler", "samples"}, "--samples", overrides.samples);
  apply_flag(job, {"sampler", "time_limit"}, "--time-limit", overrides.time_limit);
}

void apply_overrides(Setting& job, const JobOverrides& overrides, NewNames new_names) {
  for (const auto& assignment : overrides.set) apply_assignment(job, assignment, new_names);
  apply_goal_flags(job, overrides);
  apply_flag(job, {"sampler", "seed"}, "--seed", overrides.seed);
  apply_flag(job, {"sampler", "method"}, "--method", overrides.method);
  apply_flag(job, {"name"}, "--name", overrides.name);
}

std::uint64_t read_budget(const Setting& samples) {
  const std::uint64_t count = samples.count();
  if (count == 0) samples.fail("must be positive, not 0; write a budget such as 1e9");
  if (count > limits::samples) {
    samples.fail("is past the limit of {:.0e} samples; ask for fewer",
                 static_cast<double>(limits::samples));
  }
  return count;
}

void read_goal(Goal& goal, const Setting& sampler) {
  if (const auto* given = sampler.find("rel_error")) goal.rel_error = given->positive_number();
  if (const auto* given = sampler.find("abs_error")) goal.abs_error = given->positive_number();
  if (const auto* given = sampler.find("samples")) goal.samples = read_budget(*given);
  if (const auto* given = sampler.find("time_limit")) {
    goal.time_limit_seconds = given->positive_seconds();
  }
}

std::string read_name(const Setting& setting) {
  const std::string& name = setting.string();
  if (name.size() > limits::job_name_bytes || name.find('/') != std::string::npos ||
      name != printable(name)) {
    setting.fail("must fit in a file's name; use at most {} bytes, and no / or control character",
                 limits::job_name_bytes);
  }
  return name;
}

void read_method(Job& job, const Setting& sampler) {
  const Setting* method = sampler.find("method");
  if (method != nullptr) job.method = method->one_of(method_names());
  if (const Setting* command = sampler.find("command")) {
    if (method != nullptr) method->fail("cannot stand beside a command; keep one of the two");
    job.command = command->command();
    job.method = "command";
  }
}

Job read_job(const Setting& settings, std::string default_name, const fs::path& folder,
             std::vector<Table> tables = {}, const ModelMaker& make_model = make_model_in_python) {
  check_layout(settings);
  Job job{.name = std::move(default_name), .folder = fs::current_path() / folder};
  if (const auto* name = settings.find("name")) job.name = read_name(*name);
  if (const auto* sampler = settings.find("sampler")) {
    read_goal(job.goal, *sampler);
    if (const auto* seed = sampler->find("seed")) job.seed = seed->count();
    if (const auto* looks = sampler->find("looks")) {
      job.looks = looks->count();
      if (job.looks > limits::looks)
        looks->fail("is past the limit of {}; ask for fewer", limits::looks);
    }
    read_method(job, *sampler);
  }
  const bool is_function = names_function(settings);
  job.model = read_model(settings, folder, std::move(tables), is_function);
  read_sweep(job, settings);
  read_programs(job, settings);
  if (is_function) make_model(job, read_function(settings, folder));
  read_statistics(job, settings);
  read_derived_and_targets(job, settings);
  job.channels = read_channels(settings);
  return job;
}

/// `change` gets the file's settings once their layout has been checked, so that a typo in the
/// file is not blamed on a --set.
Job read_changed_file(const fs::path& path, const std::function<void(Setting&)>& change,
                      std::vector<Table> tables, const ModelMaker& make_model) {
  const std::string file = printable(path.string());
  if (path.extension() == ".c" || path.extension() == ".py") {
    throw InputError("{} is a model, not a job file; give a TOML file that names it as its source",
                     file);
  }
  std::string text = read_file(path, limits::job_file_bytes);
  Setting settings = parse_toml(text, file);
  check_layout(settings);
  change(settings);
  Job job =
      read_job(settings, path.stem().string(), path.parent_path(), std::move(tables), make_model);
  job.text = std::move(text);
  job.working_folder = fs::current_path();
  return job;
}

}  // namespace

std::vector<std::string> method_names() {
  return {"auto", "plain", "sobol", "vegas", "mixture", "regions", "lattice"};
}

Job read_job_file(const fs::path& path, const JobOverrides& overrides) {
  const auto change = [&](Setting& job) { apply_overrides(job, overrides, NewNames::refused); };
  return read_changed_file(path, change, {}, make_model_in_python);
}

Job read_keywords(const fs::path& job_file, const Setting& keywords, std::vector<Table> tables,
                  const ModelMaker& make_model) {
  if (!job_file.empty()) {
    const auto change = [&](Setting& job) { apply_keywords(job, keywords, NewNames::refused); };
    return read_changed_file(job_file, change, std::move(tables), make_model);
  }
  Setting settings;
  apply_keywords(settings, keywords, NewNames::allowed);
  return read_job(settings, "job", {}, std::move(tables), make_model);
}

Goal read_goal_keywords(const Setting& keywords) {
  Goal goal;
  read_goal(goal, keywords);
  return goal;
}

Job expression_job(std::string_view expression, const std::optional<std::string>& dimensions,
                   const std::optional<std::string>& bounds, const JobOverrides& overrides) {
  Setting settings;
  apply_overrides(settings, overrides, NewNames::allowed);
  apply_flag(settings, {"model", "expression"}, "the expression", std::string(expression));
  apply_flag(settings, {"model", "dimensions"}, "--dim", dimensions);
  apply_flag(settings, {"model", "bounds"}, "--bounds", bounds);
  return read_job(settings, "integral", {});
}

Job integral_job(std::string expression, std::vector<Bounds> bounds,
                 std::vector<Parameter> parameters) {
  return {.name = "integral",
          .model = {.expression = std::move(expression),
                    .bounds = std::move(bounds),
                    .parameters = std::move(parameters)}};
}

Goal goal_of(const JobOverrides& overrides) {
  Setting settings;
  apply_goal_flags(settings, overrides);
  Goal goal;
  if (const Setting* sampler = settings.find("sampler")) read_goal(goal, *sampler);
  return goal;
}

void check_goal(const Goal& goal) {
  Goal unused;
  read_goal(unused, parse_toml(goal_text(goal), ""));
}

void set_parameter(Job& job, std::string_view name, double value) {
  std::vector<std::string> names;
  for (Parameter& parameter : job.model.parameters) {
    if (names.emplace_back(parameter.name) != name) continue;
    parameter.value = value;
    return;
  }
  throw InputError("the job has no parameter {}; {}", in_quotes(name),
                   names.empty() ? "add it to the model first" : suggestion(name, names));
}

// Going through the job file's reader keeps every rule in one place.
Job checked_job(Job job) {
  if (job.name.empty()) job.name = "job";
  if (job.folder.empty()) job.folder = fs::current_path();
  if (job.name.find('/') != std::string::npos)
    throw InputError("the job's name {} must fit in a file's name; drop the /",
                     in_quotes(job.name));
  Model& model = job.model;
  if (!model.source.empty() && job.working_folder != fs::current_path())
    model.source = job.working_folder / model.source;
  if (model.expression_origin.empty() && !model.expression.empty())
    model.expression_origin = "the expression";
  for (Derived& derived : job.derived) {
    if (derived.origin.empty()) derived.origin = "derived." + printable(derived.name);
  }
  const fs::path source = model.source.empty() ? fs::path() : fs::absolute(model.source);
  const Setting settings = parse_toml(text_to_check(job, source), "");
  Job read = read_job(settings, job.name, job.folder, std::move(model.tables));
  job.method = read.method;
  model.tables = std::move(read.model.tables);
  model.parameters = read.model.parameters;
  model.outputs = read.model.outputs;
  model.log_outputs = read.model.log_outputs;
  model.correlations = read.model.correlations;
  model.statistics = read.model.statistics;
  model.programs = read.model.programs;
  model.samples_per_call = read.model.samples_per_call;
  return job;
}

}  // namespace dicemill
