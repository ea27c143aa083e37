#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include <ostream>
#include "dicemill/differences.hpp"
#include "dicemill/result.hpp"
#include "dicemill/statistics.hpp"
#include "kernels/portable/math.h"

namespace dicemill {
namespace {

using Json = nlohmann::ordered_json;

Json error_of(const Estimate& estimate) { return estimate.error ? Json(*estimate.error) : Json(); }

Json json_of(const Estimate& estimate) {
  return {{"mean", estimate.mean}, {"error", error_of(estimate)}};
}

/// `bins` ends with what fell outside.
Json json_of(const Histogram& histogram, std::span<const Estimate> bins) {
  Json json = {{"shape", Json::array()},
               {"edges", histogram.edges},
               {"mean", Json::array()},
               {"error", Json::array()},
               {"outside", json_of(bins.back())}};
  for (const auto& edges : histogram.edges) json["shape"].push_back(edges.size() - 1);
  Json& means = json["mean"];
  Json& errors = json["error"];
  for (const Estimate& bin : bins.first(histogram.bins())) {
    means.push_back(bin.mean);
    errors.push_back(error_of(bin));
  }
  return json;
}

Json json_of(const SamplesByDevice& workers) {
  Json json = Json::array();
  for (const auto& [device, samples] : workers) {
    json.push_back({{"name", device.first}, {"device", device.second}, {"samples", samples}});
  }
  return json;
}

Json run_file_of(const JobResult& all) {
  return all.run_file.empty() ? Json() : Json(all.run_file.string());
}

Json json_of_log(const Estimate& logarithm) {
  const double mean = dm_exp(logarithm.mean);
  Json json = json_of(std::isnormal(mean) ? Estimate{mean, mean * logarithm.error.value_or(NAN)}
                                          : Estimate{NAN});
  json["log_mean"] = logarithm.mean;
  json["log_error"] = error_of(logarithm);
  return json;
}

void add_statistic(Json& of_output, const Statistic& statistic, const Estimate& estimate) {
  using enum Statistic::Kind;
  Json json = statistic.p > 0 ? Json{{"p", statistic.p}} : Json::object();
  json.update(json_of(estimate));
  if (statistic.kind == sd) of_output["sd"] = json;
  if (statistic.kind == quantile) of_output["quantiles"].push_back(json);
  if (statistic.kind == shortfall) of_output["shortfall"].push_back(json);
  if (statistic.kind == first_order) of_output["first_order"][statistic.input] = json;
  if (statistic.kind == total) of_output["total"][statistic.input] = json;
}

// NaN is written as null.
void add_estimates(Json& json, const Result& result, const Model& model) {
  std::map<std::string, Statistic> statistics;
  for (const Statistic& statistic : statistics_of(model)) statistics[statistic.name()] = statistic;
  std::map<std::string, std::string> log_outputs;
  for (const std::string& output : model.log_outputs)
    log_outputs[estimate_name(model, output)] = output;
  for (std::size_t i = 0; i < result.names.size(); ++i) {
    const std::string& name = result.names[i];
    const Estimate estimate = result.outputs.empty() ? Estimate{NAN} : Estimate(result.outputs[i]);
    if (const auto found = statistics.find(name); found != statistics.end()) {
      add_statistic(json["statistics"][found->second.output], found->second, estimate);
    } else if (log_outputs.contains(name)) {
      json["outputs"][log_outputs[name]] = json_of_log(estimate);
    } else {
      json["outputs"][name] = json_of(estimate);
    }
  }
}

Json json_of(const Result& result, const JobResult& all) {
  Json json = {{"format", 1},
               {"status", name_of(result.status)},
               {"method", result.method},
               {"reason", result.reason},
               {"seed", result.seed},
               {"samples", result.samples},
               {"seconds", result.seconds},
               {"outputs", Json::object()},
               {"histograms", Json::object()},
               {"workers", json_of(result.workers)},
               {"warnings", result.warnings},
               {"run_file", run_file_of(all)}};
  if (result.blind_spot > 0) json["blind_spot"] = result.blind_spot;
  add_estimates(json, result, all.job.model);
  std::span<const Estimate> bins = result.bins;
  for (const Histogram& histogram : all.job.model.histograms) {
    if (bins.empty()) break;
    json["histograms"][histogram.name] = json_of(histogram, bins.first(histogram.bins() + 1));
    bins = bins.subspan(histogram.bins() + 1);
  }
  for (const auto& [name, value] : result.parameters) json["parameters"][name] = value;
  return json;
}

Json json_of_differences(const JobResult& all) {
  Json list = Json::array();
  for (const SweepStep& step : differences_of(all)) {
    Json outputs = Json::object();
    for (const auto& [name, difference, slope] : step.changes)
      outputs[name] = {{"difference", json_of(difference)}, {"slope", json_of(slope)}};
    list.push_back({{"parameter", all.job.sweep[step.parameter].name},
                    {"from", all.points[step.from].parameters[step.parameter].value},
                    {"to", all.points[step.to].parameters[step.parameter].value},
                    {"points", {step.from, step.to}},
                    {"outputs", std::move(outputs)}});
  }
  return list;
}

Json json_of_sweep(const JobResult& all) {
  Result total;
  Json points = Json::array();
  for (const Result& point : all.points) {
    points.push_back(json_of(point, all));
    total.samples += point.samples;
    total.seconds += point.seconds;
    for (const auto& [device, samples] : point.workers) total.workers[device] += samples;
  }
  return {{"format", 1},
          {"status", name_of(all.status())},
          {"method", all.job.method},
          {"seed", all.job.seed},
          {"samples", total.samples},
          {"seconds", total.seconds},
          {"points", std::move(points)},
          {"differences", json_of_differences(all)},
          {"workers", json_of(total.workers)},
          {"warnings", warnings_of(all)},
          {"run_file", run_file_of(all)}};
}

}  // namespace

void write_json(std::ostream& out, const JobResult& all) {
  const Json json = all.job.sweep.empty() ? json_of(all.points.front(), all) : json_of_sweep(all);
  out << json.dump(-1, ' ', false, Json::error_handler_t::replace) << "\n";
}

}  // namespace dicemill
