#include "sampler/samples/rows.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/limits.hpp"
#include "kernels/portable/columns.h"
#include "programs/solver_arguments.hpp"

namespace dicemill {

std::vector<std::string> sample_columns(const Model& model) {
  std::vector<std::string> columns = axis_names(model);
  const std::size_t axes = columns.size();
  columns.insert(columns.end(), model.outputs.begin(), model.outputs.end());
  columns.emplace_back("weight");
  const std::multiset<std::string> taken(columns.begin(), columns.end());
  for (std::size_t i = model.bounds.size(); i + 1 < columns.size(); ++i) {
    if (taken.count(columns[i]) > 1) columns[i].insert(0, i < axes ? "in." : "out.");
  }
  return columns;
}

void add_rows(Samples& samples, const HostModel& model, const ModelPoints& points,
              std::span<const double> values) {
  const std::size_t count = points.weights.size(), axes = model.shape().axes;
  std::vector<double>& cells = samples.cells;
  for (std::size_t i = 0; i < count; ++i) {
    const auto point = std::span(points.coordinates).subspan(i * axes, axes);
    cells.insert(cells.end(), point.begin(), point.end());
    bool counts = std::isfinite(points.weights[i]);
    for (const double value : values.subspan(i * (values.size() / count), model.own_outputs())) {
      counts &= !std::isnan(value);
      cells.push_back(std::isnan(value) ? 0 : value <= DM_LOG_OF_ZERO ? -HUGE_VAL : value);
    }
    cells.push_back(counts ? points.weights[i] : 0);
  }
}

void each_measuring_round(const RunReader& reader, std::size_t point,
                          const std::function<bool(Round)>& take) {
  std::vector<std::size_t> rounds, variants;
  reader.each_round(point, [&](const RoundSummary& round) {
    if (round.has_boxes || round.samples_done < round.samples) return;
    if (round.wants_values == round.is_for_indices)
      (round.is_for_indices ? variants : rounds).push_back(round.round);
  });
  variants.insert(variants.end(), rounds.begin(), rounds.end());
  std::ranges::reverse(variants);
  for (const auto number : variants) {
    Round round = reader.proposal({point, number});
    round.excuses_failures = is_weighted(round);
    // The other variants share most of their point with the first.
    if (round.has_variants)
      std::erase_if(round.strands,
                    [](const Strand& strand) { return strand.box >= DM_ONE_SECOND; });
    if (!take(std::move(round))) return;
  }
}

std::shared_ptr<const Round> proposal_for_samples(const Round& round) {
  if (!round.boxes.empty() || round.wants_values || round.has_variants ||
      !round.sensitivity_units.empty()) {
    return nullptr;
  }
  return std::make_shared<Round>(
      Round{.sequence = round.sequence, .map = round.map, .mixture = round.mixture});
}

Samples samples_among_calls(const RunReader& reader, std::size_t point, const Calls& calls) {
  const Model& model = reader.job().model;
  const SolverArguments arguments = solver_arguments(model);
  HostModel host(model);
  Samples samples{sample_columns(model)};
  each_measuring_round(reader, point, [&](Round round) {
    if (is_weighted(round)) return true;
    const std::uint64_t count = std::min(round.samples(), limits::kept_samples - samples.rows());
    host.set_round(std::move(round));
    const ModelPoints points = host.points_in({0, count});
    std::vector<double> values;
    for (std::size_t i = 0; i < count; ++i) {
      const auto known = calls.find(key_of_call(values_of_call(arguments, host, points, i)));
      if (known == calls.end()) return true;
      values.insert(values.end(), known->second.begin(), known->second.end());
    }
    add_rows(samples, host, points, values);
    return samples.rows() < limits::kept_samples;
  });
  return samples;
}

}  // namespace dicemill
