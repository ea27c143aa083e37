#include "sampler/job/sections/function.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/limits.hpp"
#include "common/base/shipped_names.hpp"
#include "common/input/plain_text.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/sections/model.hpp"

namespace dicemill {
namespace {

constexpr std::string_view python_suffix = ".py";

/// Where the file's name ends in "beam.py:beam" or "beam.py". 0 for any other source.
std::size_t python_file_length(std::string_view source) {
  for (const std::string_view file : {source, source.substr(0, source.rfind(':'))}) {
    if (trimmed(file).ends_with(python_suffix)) return file.size();
  }
  return 0;
}

bool is_written_whole(const Setting& value) {
  if (value.kind == Setting::Kind::list) return std::ranges::all_of(value.items, is_written_whole);
  if (value.is_real || value.text.find_first_of(".eE") != std::string::npos) return false;
  if (std::fabs(value.number()) >= 0x1p53)
    value.fail("is too large to stay exact, since it is kept as a double; write it as a float");
  return true;
}

bool is_whole_input(const Setting& input) {
  if (input.find("count") != nullptr) return false;
  const Setting* listed = input.find("discrete");
  if (listed == nullptr)
    return input.find("bernoulli") != nullptr || input.find("poisson") != nullptr;
  const Setting* values = listed->find("values");
  return is_written_whole(values != nullptr ? *values : *listed);
}

std::vector<std::string> integers_of(const Setting& job) {
  std::map<std::string, bool> is_whole;
  for (const Setting& entry : entries_of(job, "inputs", limits::axes))
    is_whole[entry.key] = is_whole_input(entry);
  for (const char* table : {"parameters", "sweep"}) {
    for (const Setting& entry : entries_of(job, table, limits::parameters))
      is_whole.emplace(entry.key, true).first->second &= is_written_whole(entry);
  }
  std::vector<std::string> names;
  for (const auto& [name, whole] : is_whole) {
    if (whole) names.push_back(name);
  }
  return names;
}

bool has_single_pair(const Setting& model) {
  const Setting* bounds = model.find("bounds");
  return bounds != nullptr && model.find("dimensions") == nullptr && !bounds->items.empty() &&
         bounds->items.front().kind != Setting::Kind::list;
}

}  // namespace

bool runs_as_python(const Model& model) {
  const auto is_runtime = [](const std::string& file) {
    return fmt::format("{}{}/", shipped_prefix, file) == runtime_prefix;
  };
  return !model.programs.empty() && std::ranges::any_of(model.programs.front().files, is_runtime);
}

bool names_function(const Setting& job) {
  const Setting* model = job.find("model");
  const Setting* source = model == nullptr ? nullptr : model->find("source");
  if (source == nullptr) return false;
  return source->kind == Setting::Kind::other ? source->text == callers_function
                                              : python_file_length(source->text) > 0;
}

JobFunction read_function(const Setting& job, const fs::path& folder) {
  const Setting& model = job.at("model", "");
  const Setting& source = model.at("source", "");
  JobFunction function{
      .place = source.label(),
      .integers = integers_of(job),
      .has_scalar_x = has_single_pair(model),
      .names_outputs = model.find("outputs") != nullptr || model.find("log_outputs") != nullptr};
  if (source.kind == Setting::Kind::other) return function;

  const std::string_view text = source.text;
  const std::size_t length = python_file_length(text);
  Setting file = source;
  file.text = trimmed(text.substr(0, length));
  function.name = trimmed(text.substr(std::min(length + 1, text.size())));
  if (function.name.empty())
    source.fail("names no function; write it like {}", in_quotes(file.text + ":model"));
  function.file = existing_file(file, folder);
  return function;
}

}  // namespace dicemill
