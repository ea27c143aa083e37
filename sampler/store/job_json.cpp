#include "sampler/store/job_json.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

namespace dicemill {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 4> distributions = {"uniform", "normal", "lognormal",
                                                           "exponential"};

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T>
std::optional<T> unless_null(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<T>());
}

template <typename T, typename Convert>
Json list_of(const std::vector<T>& items, const Convert& convert) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(convert(item));
  return list;
}

Json json_of(const Model& model) {
  // An infinite bound is written as null.
  return {{"expression", model.expression},
          {"expression_origin", model.expression_origin},
          {"bounds", list_of(model.bounds,
                             [](const Bounds& each) {
                               return Json::array({each.low, each.high});
                             })},
          {"inputs", list_of(model.inputs,
                             [](const Input& each) {
                               const auto kind = static_cast<std::size_t>(each.distribution);
                               return Json{{"name", each.name},
                                           {"distribution", distributions.at(kind)},
                                           {"first", each.first},
                                           {"second", each.second}};
                             })},
          {"parameters", list_of(model.parameters,
                                 [](const Parameter& each) {
                                   return Json{{"name", each.name}, {"value", each.value}};
                                 })},
          {"outputs", model.outputs},
          {"histograms", list_of(model.histograms,
                                 [](const Histogram& each) {
                                   return Json{{"name", each.name}, {"edges", each.edges}};
                                 })},
          {"timeout", model.timeout_seconds},
          {"programs", list_of(model.programs,
                               [](const ProgramVariant& each) {
                                 return Json{{"command", each.command},
                                             {"files", each.files},
                                             {"needs", each.needs},
                                             {"serve", each.serve}};
                               })},
          {"samples_per_call", model.samples_per_call},
          {"retries", model.retries}};
}

Json json_of(const ChannelHints& hints) {
  const char* mode = hints.mode == ChannelMode::latency ? "latency" : "throughput";
  return {{"mode", hints.mode ? Json(mode) : Json()},
          {"compress", or_null(hints.compress)},
          {"rate_limit", or_null(hints.rate_limit)},
          {"priority", or_null(hints.priority)}};
}

ChannelHints hints_from(const Json& json) {
  ChannelHints hints{.compress = unless_null<bool>(json.at("compress")),
                     .rate_limit = unless_null<std::uint64_t>(json.at("rate_limit")),
                     .priority = unless_null<int>(json.at("priority"))};
  if (const auto mode = unless_null<std::string>(json.at("mode"))) {
    hints.mode = *mode == "latency" ? ChannelMode::latency : ChannelMode::throughput;
  }
  return hints;
}

Model model_from(const Json& json) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Model model;
  json.at("expression").get_to(model.expression);
  json.at("expression_origin").get_to(model.expression_origin);
  json.at("outputs").get_to(model.outputs);
  json.at("timeout").get_to(model.timeout_seconds);
  for (const Json& each : json.at("bounds")) {
    model.bounds.push_back({unless_null<double>(each.at(0)).value_or(-infinity),
                            unless_null<double>(each.at(1)).value_or(infinity)});
  }
  for (const Json& each : json.at("inputs")) {
    const auto* kind = std::find(distributions.begin(), distributions.end(),
                                 each.at("distribution").get<std::string>());
    model.inputs.push_back({each.at("name"),
                            static_cast<Distribution>(kind - distributions.begin()),
                            each.at("first"), each.at("second")});
  }
  for (const Json& each : json.at("parameters")) {
    model.parameters.push_back({each.at("name"), each.at("value")});
  }
  for (const Json& each : json.at("histograms")) {
    model.histograms.push_back({each.at("name"), each.at("edges")});
  }
  for (const Json& each : json.value("programs", Json::array())) {
    model.programs.push_back(
        {each.at("command"), each.at("files"), each.at("needs"), each.at("serve")});
  }
  model.samples_per_call = json.value("samples_per_call", model.samples_per_call);
  model.retries = json.value("retries", model.retries);
  return model;
}

}  // namespace

std::string job_to_json(const Job& job) {
  const Goal& goal = job.goal;
  const Json json = {{"name", job.name},
                     {"method", job.method},
                     {"command", job.command},
                     {"folder", job.folder.string()},
                     {"seed", job.seed},
                     {"goal",
                      {{"rel_error", or_null(goal.rel_error)},
                       {"abs_error", or_null(goal.abs_error)},
                       {"samples", or_null(goal.samples)},
                       {"time_limit", or_null(goal.time_limit_seconds)},
                       {"has_default_target", goal.has_default_target},
                       {"has_default_budget", goal.has_default_budget}}},
                     {"looks", or_null(job.looks)},
                     {"targets", job.targets},
                     {"derived", list_of(job.derived,
                                         [](const Derived& each) {
                                           return Json{{"name", each.name},
                                                       {"expression", each.expression},
                                                       {"origin", each.origin}};
                                         })},
                     {"sweep", list_of(job.sweep,
                                       [](const SweptParameter& each) {
                                         return Json{{"name", each.name}, {"values", each.values}};
                                       })},
                     {"model", json_of(job.model)},
                     {"program_files", job.program_files},
                     {"channels",
                      {{"tasks", json_of(job.channels.tasks)},
                       {"results", json_of(job.channels.results)},
                       {"files", json_of(job.channels.files)}}}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Job job_from_json(std::string_view text) {
  const Json json = Json::parse(text);
  const Json& goal = json.at("goal");
  Job job{.name = json.at("name"),
          .model = model_from(json.at("model")),
          .method = json.at("method"),
          .command = json.at("command"),
          .folder = json.at("folder").get<std::string>(),
          .seed = json.at("seed"),
          .goal = {.rel_error = unless_null<double>(goal.at("rel_error")),
                   .abs_error = unless_null<double>(goal.at("abs_error")),
                   .samples = unless_null<std::uint64_t>(goal.at("samples")),
                   .time_limit_seconds = unless_null<double>(goal.at("time_limit")),
                   .has_default_target = goal.at("has_default_target"),
                   .has_default_budget = goal.at("has_default_budget")},
          .looks = unless_null<std::uint64_t>(json.value("looks", Json())),
          .targets = json.at("targets")};
  for (const Json& each : json.at("derived")) {
    job.derived.push_back({each.at("name"), each.at("expression"), each.at("origin")});
  }
  for (const Json& each : json.at("sweep")) {
    job.sweep.push_back({each.at("name"), each.at("values")});
  }
  job.program_files = json.value("program_files", job.program_files);
  if (const auto channels = json.find("channels"); channels != json.end()) {
    job.channels = {hints_from(channels->at("tasks")), hints_from(channels->at("results")),
                    hints_from(channels->at("files"))};
  }
  return job;
}

}  // namespace dicemill
