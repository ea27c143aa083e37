#include "sampler/statistics/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kernels/layout.hpp"
#include "sampler/job/keys.hpp"

namespace dicemill {

std::string Statistic::name() const {
  constexpr std::array kinds = {"sd", "quantile", "shortfall", "first_order", "total"};
  std::string start = output + "." + kinds.at(static_cast<std::size_t>(kind));
  if (kind == Kind::sd) return start;
  return input.empty() ? fmt::format("{}({})", start, p) : fmt::format("{}({})", start, input);
}

std::vector<Statistic> statistics_of(const Model& model) {
  using enum Statistic::Kind;
  std::vector<Statistic> all;
  for (const Statistics& wanted : model.statistics) {
    if (wanted.sd) all.push_back({sd, wanted.output});
    for (const double p : wanted.quantiles) all.push_back({quantile, wanted.output, p});
    for (const double p : wanted.shortfall) all.push_back({shortfall, wanted.output, p});
    if (!wanted.sensitivity) continue;
    for (const Statistic::Kind kind : {first_order, total}) {
      for (const std::string& input : axis_names(model))
        all.push_back({kind, wanted.output, 0, input});
    }
  }
  return all;
}

std::string estimate_name(const Model& model, const std::string& output) {
  return std::ranges::count(model.log_outputs, output) > 0 ? "log_" + output : output;
}

std::vector<std::string> estimate_names(const Model& model) {
  std::vector<std::string> names;
  names.reserve(model.outputs.size());
  for (const std::string& output : model.outputs) names.push_back(estimate_name(model, output));
  for (const Statistic& statistic : statistics_of(model)) names.push_back(statistic.name());
  return names;
}

std::vector<std::string> estimates_named_by(const std::string& target, const Model& model) {
  const std::vector<std::string> outputs = named_by(target, model.outputs);
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const std::string& output : outputs) names.push_back(estimate_name(model, output));
  for (const Statistic& statistic : statistics_of(model)) {
    if (std::ranges::count(outputs, statistic.output) > 0) names.push_back(statistic.name());
  }
  return names;
}

}  // namespace dicemill
