#include "sampler/store/job_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <tuple>

#include "sampler/job/sections/distributions.hpp"

namespace dicemill {
namespace job_json {

using Json = nlohmann::ordered_json;
using std::pair;

// Each type's keys, in their stored order. One list serves both to write and to read. nlohmann's
// macros for this can neither rename a key nor, in the version that Debian has, keep their order.

static auto keys_of(const Input&) {
  return std::tuple(pair("name", &Input::name), pair("distribution", &Input::distribution),
                    pair("first", &Input::first), pair("second", &Input::second),
                    pair("third", &Input::third), pair("fourth", &Input::fourth),
                    pair("values", &Input::values), pair("weights", &Input::weights),
                    pair("table", &Input::table), pair("column", &Input::column),
                    pair("truncate", &Input::truncate), pair("count", &Input::count),
                    pair("shift", &Input::shift));
}

static auto keys_of(const Correlation&) {
  return std::tuple(pair("first", &Correlation::first), pair("second", &Correlation::second),
                    pair("value", &Correlation::value),
                    pair("is_of_ranks", &Correlation::is_of_ranks));
}

static auto keys_of(const Statistics&) {
  return std::tuple(pair("output", &Statistics::output), pair("sd", &Statistics::sd),
                    pair("quantiles", &Statistics::quantiles),
                    pair("shortfall", &Statistics::shortfall),
                    pair("sensitivity", &Statistics::sensitivity));
}

static auto keys_of(const Parameter&) {
  return std::tuple(pair("name", &Parameter::name), pair("value", &Parameter::value));
}

static auto keys_of(const Histogram&) {
  return std::tuple(pair("name", &Histogram::name), pair("edges", &Histogram::edges));
}

static auto keys_of(const ProgramVariant&) {
  return std::tuple(pair("command", &ProgramVariant::command),
                    pair("files", &ProgramVariant::files), pair("needs", &ProgramVariant::needs),
                    pair("serve", &ProgramVariant::serve));
}

static auto keys_of(const Model&) {
  return std::tuple(
      pair("expression", &Model::expression), pair("expression_origin", &Model::expression_origin),
      pair("bounds", &Model::bounds), pair("inputs", &Model::inputs),
      pair("parameters", &Model::parameters), pair("outputs", &Model::outputs),
      pair("histograms", &Model::histograms), pair("timeout", &Model::timeout_seconds),
      pair("programs", &Model::programs), pair("samples_per_call", &Model::samples_per_call),
      pair("retries", &Model::retries), pair("correlations", &Model::correlations),
      pair("log_outputs", &Model::log_outputs), pair("statistics", &Model::statistics));
}

static auto keys_of(const Goal&) {
  return std::tuple(pair("rel_error", &Goal::rel_error), pair("abs_error", &Goal::abs_error),
                    pair("samples", &Goal::samples), pair("time_limit", &Goal::time_limit_seconds),
                    pair("has_default_target", &Goal::has_default_target),
                    pair("has_default_budget", &Goal::has_default_budget));
}

static auto keys_of(const Derived&) {
  return std::tuple(pair("name", &Derived::name), pair("expression", &Derived::expression),
                    pair("origin", &Derived::origin));
}

static auto keys_of(const SweptParameter&) {
  return std::tuple(pair("name", &SweptParameter::name), pair("values", &SweptParameter::values));
}

static auto keys_of(const ChannelHints&) {
  return std::tuple(pair("mode", &ChannelHints::mode), pair("compress", &ChannelHints::compress),
                    pair("rate_limit", &ChannelHints::rate_limit),
                    pair("priority", &ChannelHints::priority));
}

static auto keys_of(const Channels&) {
  return std::tuple(pair("tasks", &Channels::tasks), pair("results", &Channels::results),
                    pair("files", &Channels::files));
}

static auto keys_of(const Job&) {
  return std::tuple(pair("name", &Job::name), pair("method", &Job::method),
                    pair("command", &Job::command), pair("folder", &Job::folder),
                    pair("seed", &Job::seed), pair("goal", &Job::goal), pair("looks", &Job::looks),
                    pair("targets", &Job::targets), pair("derived", &Job::derived),
                    pair("sweep", &Job::sweep), pair("model", &Job::model),
                    pair("program_files", &Job::program_files), pair("channels", &Job::channels));
}

template <typename T>
concept HasKeys = requires(const T& value) {
  job_json::keys_of(value);
};

template <typename T>
void write(Json& json, const T& value) {
  json = value;
}

template <typename T>
void write(Json& json, const std::optional<T>& value) {
  if (value) json = *value;
}

// Older files lack the later keys, which then keep their defaults.
template <typename T>
void read(const Json& json, const char* key, T& value) {
  value = json.value(key, value);
}

template <typename T>
void read(const Json& json, const char* key, std::optional<T>& value) {
  if (json.contains(key) && !json[key].is_null()) value = json[key].get<T>();
}

}  // namespace job_json

// nlohmann looks for all that follows in the namespace of the type that it converts.

template <job_json::HasKeys T>
void to_json(job_json::Json& json, const T& value) {
  std::apply([&](auto... key) { (job_json::write(json[key.first], value.*key.second), ...); },
             job_json::keys_of(value));
}

template <job_json::HasKeys T>
void from_json(const job_json::Json& json, T& value) {
  std::apply([&](auto... key) { (job_json::read(json, key.first, value.*key.second), ...); },
             job_json::keys_of(value));
}

static void to_json(job_json::Json& json, Distribution distribution) {
  json = form_of(distribution).name;
}

static void from_json(const job_json::Json& json, Distribution& distribution) {
  const auto& forms = distribution_forms();
  const auto form = std::ranges::find(forms, json.get<std::string>(), &DistributionForm::name);
  if (form == forms.end()) throw Error("the job has an unknown distribution");
  distribution = form->distribution;
}

NLOHMANN_JSON_SERIALIZE_ENUM(ChannelMode, {{ChannelMode::throughput, "throughput"},
                                           {ChannelMode::latency, "latency"}})

// JSON has no infinity, so an infinite bound is written as null.
static void to_json(job_json::Json& json, const Bounds& bounds) {
  json = {bounds.low, bounds.high};
}

static void from_json(const job_json::Json& json, Bounds& bounds) {
  bounds = {json.at(0).is_null() ? -HUGE_VAL : json[0].get<double>(),
            json.at(1).is_null() ? HUGE_VAL : json[1].get<double>()};
}

std::string job_to_json(const Job& job) {
  return job_json::Json(job).dump(-1, ' ', false, job_json::Json::error_handler_t::replace);
}

Job job_from_json(std::string_view text) { return job_json::Json::parse(text).get<Job>(); }

}  // namespace dicemill
