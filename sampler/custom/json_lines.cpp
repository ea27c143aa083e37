#include "sampler/custom/json_lines.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/base/limits.hpp"
#include "common/base/suggest.hpp"
#include "common/base/text.hpp"
#include "dicemill/job.hpp"
#include "kernels/layout.hpp"
#include "sampler/custom/refuse.hpp"

namespace dicemill {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no infinity.
Json bound_json(double bound) {
  if (std::isinf(bound)) return bound > 0 ? "inf" : "-inf";
  return bound;
}

void check_keys(const Json& object, std::string_view what, const std::vector<std::string>& known) {
  if (!object.is_object()) refuse_request("{} must be an object, not {}", what, object.type_name());
  for (const auto& [key, value] : object.items()) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    const auto meant = nearest(key, known);
    refuse_request("{} has the unknown key '{:.40}'; {}", what, key,
                   meant ? fmt::format("did you mean '{}'?", *meant)
                         : fmt::format("the keys are {}", fmt::join(known, ", ")));
  }
}

std::vector<double> numbers_at(const Json& object, const char* key, std::string_view what) {
  std::vector<double> numbers;
  if (!object.contains(key)) return numbers;
  const Json& list = object[key];
  if (!list.is_array()) refuse_request("{}: '{}' must be a list of numbers", what, key);
  for (const Json& item : list) {
    if (item.is_number()) {
      numbers.push_back(item.get<double>());
    } else if (item == "inf" || item == "-inf") {
      numbers.push_back(item == "inf" ? HUGE_VAL : -HUGE_VAL);
    } else {
      refuse_request(R"({}: '{}' may hold only numbers, "inf" and "-inf")", what, key);
    }
  }
  return numbers;
}

std::uint64_t samples_of(const Json& object, std::string_view what) {
  if (!object.contains("samples")) return 1;
  const double count = object["samples"].is_number() ? object["samples"].get<double>() : 0;
  constexpr auto most = static_cast<double>(limits::samples);
  if (count < 1 || count > most || count != std::floor(count)) {
    refuse_request("{}: 'samples' must be a whole number from 1 to {:g}", what, most);
  }
  return static_cast<std::uint64_t>(count);
}

Box box_of(const Json& box, std::string_view what) {
  check_keys(box, what, {"low", "high", "samples"});
  return {numbers_at(box, "low", what), numbers_at(box, "high", what), samples_of(box, what)};
}

Point point_of(const Json& point, std::string_view what) {
  check_keys(point, what, {"x", "inputs", "samples"});
  return {numbers_at(point, "x", what), samples_of(point, what), numbers_at(point, "inputs", what)};
}

template <typename Item>
std::vector<Item> list_at(const Json& line, const char* key, std::string_view kind,
                          Item (*read)(const Json&, std::string_view)) {
  if (!line.contains(key)) return {};
  if (!line[key].is_array() || line[key].empty()) {
    refuse_request("'{}' must be a list of at least one {}", key, kind);
  }
  std::vector<Item> items;
  for (const Json& item : line[key]) {
    items.push_back(read(item, fmt::format("{} {}", kind, items.size())));
  }
  return items;
}

Estimate estimate_of(const Json& value, const std::string& name) {
  if (value.is_number()) return {value.get<double>(), std::nullopt};
  const std::string what = fmt::format("'{:.40}'", name);
  check_keys(value, what, {"mean", "error"});
  if (!value.contains("mean") || !value["mean"].is_number()) {
    refuse_request("{} needs a number as its 'mean'", what);
  }
  Estimate estimate{value["mean"].get<double>(), std::nullopt};
  if (value.contains("error") && !value["error"].is_null()) {
    if (!value["error"].is_number() || value["error"].get<double>() < 0) {
      refuse_request("the 'error' of {} must be null, or a number that is not negative", what);
    }
    estimate.error = value["error"].get<double>();
  }
  return estimate;
}

Findings findings_of(const Json& values, std::string_view key) {
  if (!values.is_object() || values.empty()) {
    refuse_request(R"('{}' must name its values, as in {{"area": {{"mean": 1.5, "error": 0.1}}}})",
                   key);
  }
  Findings findings;
  for (const auto& [name, value] : values.items()) {
    if (name.empty() || printable(name) != name) refuse_request("a name is empty or unprintable");
    findings.names.push_back(name);
    findings.outputs.push_back({estimate_of(value, name)});
  }
  return findings;
}

}  // namespace

std::string job_line(const Session& session) {
  const Model& model = session.model();
  Json line = {{"format", 1},
               {"dimensions", model.bounds.size()},
               {"bounds", Json::array()},
               {"inputs", Json::array()},
               {"outputs", model.outputs},
               {"parameters", Json::object()},
               {"seed", session.seed()},
               {"samples_left", session.samples_left() * samples_per_item(model)},
               {"most_per_round", most_per_round(session.shape())}};
  if (model.samples_per_call > 0) line["samples_per_call"] = model.samples_per_call;
  for (const Bounds& bounds : model.bounds) {
    line["bounds"].push_back(Json::array({bound_json(bounds.low), bound_json(bounds.high)}));
  }
  const std::vector<std::string> axes = axis_names(model);
  for (std::size_t i = model.bounds.size(); i < axes.size(); ++i) line["inputs"].push_back(axes[i]);
  for (const auto& [name, value] : model.parameters) line["parameters"][name] = value;
  return line.dump();
}

std::string results_line(const Model& model, const std::vector<Outputs>& results,
                         std::uint64_t samples_left) {
  Json list = Json::array();
  for (const Outputs& outputs : results) {
    Json::object_t named;
    named.reserve(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto& error = outputs[i].error;
      // Appended, since looking each name up would take quadratic time.
      named.emplace_back(model.outputs[i],
                         Json{{"mean", outputs[i].mean}, {"error", error ? Json(*error) : Json()}});
    }
    list.push_back(std::move(named));
  }
  return Json{{"results", std::move(list)},
              {"samples_left", samples_left * samples_per_item(model)}}
      .dump();
}

Proposal parse_proposal(std::string_view line) {
  const Json json = Json::parse(line, nullptr, false);
  if (json.is_discarded()) {
    const bool has_python_number =
        line.find("Infinity") != line.npos || line.find("NaN") != line.npos;
    refuse_request("it is not JSON; {}",
                   has_python_number
                       ? R"(JSON has no NaN, and an infinite end is written "inf" or "-inf")"
                       : "print one object on each line, and anything else to standard error");
  }
  check_keys(json, "the line", {"boxes", "points", "estimate", "result"});
  const bool is_last = json.contains("result");
  if (json.size() - json.count("estimate") > 1 || (is_last && json.size() > 1) || json.empty()) {
    refuse_request("a line holds one of 'boxes', 'points' and 'result', or an 'estimate'");
  }
  Proposal proposal{.boxes = list_at(json, "boxes", "box", box_of),
                    .points = list_at(json, "points", "point", point_of),
                    .is_last = is_last};
  const char* key = is_last ? "result" : "estimate";
  if (json.contains(key)) proposal.findings = findings_of(json[key], key);
  return proposal;
}

}  // namespace dicemill
