#include <nlohmann/json.hpp>
#include <span>

#include "sampler/result_formats.hpp"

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

}  // namespace

void write_json(std::ostream& out, const Model& model, const Result& result) {
  Json json = {{"format", 1},
               {"status", name_of(result.status)},
               {"method", result.method},
               {"reason", result.reason},
               {"seed", result.seed},
               {"samples", result.samples},
               {"seconds", result.seconds},
               {"outputs", Json::object()},
               {"histograms", Json::object()},
               {"workers", Json::array()},
               {"warnings", result.warnings},
               {"run_file", nullptr}};
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    json["outputs"][model.outputs[i]] = result.outputs.empty()
                                            ? Json{{"mean", nullptr}, {"error", nullptr}}
                                            : json_of(result.outputs[i]);
  }
  std::span<const Estimate> bins = result.bins;
  for (const Histogram& histogram : model.histograms) {
    if (bins.empty()) break;
    json["histograms"][histogram.name] = json_of(histogram, bins.first(histogram.bins() + 1));
    bins = bins.subspan(histogram.bins() + 1);
  }
  for (const auto& [device, samples] : result.workers) {
    json["workers"].push_back(
        {{"name", device.first}, {"device", device.second}, {"samples", samples}});
  }
  out << json.dump(-1, ' ', false, Json::error_handler_t::replace) << "\n";
}

}  // namespace dicemill
