// For each output with statistics: its distribution, its Sobol indices, and how it depends on the
// inputs that matter most.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"
#include "common/base/readable.hpp"
#include "dicemill/statistics.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_described_outputs = 12;
constexpr std::size_t most_marked_quantiles = 7;
constexpr std::size_t most_index_rows = 16;
constexpr std::size_t most_leading_inputs = 3;
constexpr std::size_t most_scattered = 400;
constexpr std::size_t distribution_bins = 40;

using EstimatesByName = std::map<std::string, Estimate>;

Estimate estimate_in(const EstimatesByName& estimates, const Statistic& statistic) {
  const auto found = estimates.find(statistic.name());
  return found == estimates.end() ? Estimate{NAN} : found->second;
}

std::vector<double> column_in(const Samples& samples, std::size_t column) {
  std::vector<double> values(samples.rows());
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = samples.cells[row * samples.columns.size() + column];
  return values;
}

/// It leaves out the furthest few, so that a heavy tail does not crowd the rest into a corner.
Scale scale_for(std::string title, std::vector<double> values) {
  Scale scale{std::move(title)};
  std::ranges::sort(values);
  scale.hold(values[values.size() / 200]);
  scale.hold(values[values.size() - 1 - values.size() / 200]);
  return scale;
}

std::string distribution_plot(const Statistics& wanted, const std::vector<double>& values,
                              const EstimatesByName& estimates) {
  Scale x = scale_for(wanted.output, values);
  std::vector<double> marked;
  std::vector<LegendEntry> entries;
  const std::size_t stride =
      (wanted.quantiles.size() + most_marked_quantiles - 1) / most_marked_quantiles;
  for (std::size_t i = 0; i < wanted.quantiles.size(); i += stride) {
    const double p = wanted.quantiles[i];
    const Estimate quantile = estimate_in(estimates, {Statistic::Kind::quantile, wanted.output, p});
    if (!std::isfinite(quantile.mean)) continue;
    x.hold(marked.emplace_back(quantile.mean));
    entries.push_back(
        {fmt::format("quantile {}: {}", p, readable(quantile)), series_colour(marked.size())});
  }
  x = x.padded(0.04);
  const double width = (x.high - x.low) / distribution_bins;
  std::vector<Area> bars(distribution_bins);
  for (const double value : values) {
    const double place = x.place(value) * distribution_bins;
    if (place >= 0 && place < distribution_bins)
      bars[static_cast<std::size_t>(place)].top += 1 / static_cast<double>(values.size());
  }
  Scale y{"share of samples", false, 0, 0};
  for (std::size_t i = 0; i < bars.size(); ++i) {
    bars[i].left = x.low + width * static_cast<double>(i);
    bars[i].right = bars[i].left + width;
    y.hold(1.08 * bars[i].top);
  }
  Plot plot("", x, y);
  plot.fill(bars, "#a9cde4");
  for (std::size_t i = 0; i < marked.size(); ++i)
    plot.line({{marked[i], 0}, {marked[i], y.high}}, series_colour(i + 1), true);
  return (entries.empty() ? "" : legend(entries)) + plot.svg();
}

/// The share of the values' ranks' variance that lies between slices of an input. Unlike a
/// correlation, it also sees an output that rises to both sides.
double share_explained(const std::vector<double>& input, const std::vector<double>& values) {
  const auto order_of = [](const std::vector<double>& keys) {
    std::vector<std::size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys[i]; });
    return order;
  };
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  constexpr std::size_t slices = 8;
  std::vector<double> sums(slices);
  const std::vector<std::size_t> order = order_of(input);
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), values[order[i]]);
    sums[i * slices / order.size()] +=
        static_cast<double>((first - sorted.begin()) - (sorted.end() - last));
  }
  return std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0);
}

std::string index_plot(const std::string& output, const std::vector<std::string>& inputs,
                       const EstimatesByName& estimates) {
  PlotShape shape{.width = 1000, .height = 70 + 26 * static_cast<double>(inputs.size())};
  for (const std::string& input : inputs) shape.rows.push_back(shortened(input, 16));
  Plot plot("", {"share of the variance of " + output, false, 0, 1},
            {"", false, 0, static_cast<double>(inputs.size())}, std::move(shape));
  std::size_t series = 0;
  for (const auto kind : {Statistic::Kind::first_order, Statistic::Kind::total}) {
    for (std::size_t row = 0; row < inputs.size(); ++row) {
      const Estimate index = estimate_in(estimates, {kind, output, 0, inputs[row]});
      if (!std::isfinite(index.mean)) continue;
      const double middle = static_cast<double>(inputs.size() - row) - (series == 0 ? 0.32 : 0.68);
      plot.fill({{0, std::max(index.mean, 0.0), middle - 0.17, middle + 0.17}},
                series_colour(series));
      const double error = index.error.value_or(0);
      plot.line({{index.mean - error, middle}, {index.mean + error, middle}}, "#000");
    }
    ++series;
  }
  return legend({{"first order", series_colour(0)}, {"total", series_colour(1)}}) + plot.svg();
}

std::string scatter_plot(const std::string& name, const std::vector<double>& input,
                         const std::string& output, const std::vector<double>& values) {
  std::vector<Mark> marks(std::min(values.size(), most_scattered));
  for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = {input[i], values[i]};
  Plot plot("", scale_for(name, input).padded(0.04), scale_for(output, values).padded(0.04));
  plot.dots(marks, series_colour(0));
  return plot.svg();
}

std::string describe_output(const RunData& run, const Statistics& wanted,
                            const EstimatesByName& estimates) {
  const Model& model = run.job.model;
  const std::vector<std::string> names = axis_names(model);
  const auto output = std::ranges::find(model.outputs, wanted.output) - model.outputs.begin();
  const std::vector<double> values = column_in(run.samples, names.size() + output);

  std::vector<double> importance(names.size());
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    const double total =
        estimate_in(estimates, {Statistic::Kind::total, wanted.output, 0, names[axis]}).mean;
    importance[axis] = !wanted.sensitivity ? share_explained(column_in(run.samples, axis), values)
                       : std::isfinite(total) ? total
                                              : 0;
  }
  std::vector<std::size_t> leading(names.size());
  std::iota(leading.begin(), leading.end(), 0);
  std::ranges::stable_sort(leading, std::greater(),
                           [&](std::size_t axis) { return importance[axis]; });
  leading.resize(std::min(leading.size(), most_index_rows));

  std::string html = element("h3", wanted.output);
  const std::string samples = counted(values.size(), "unsteered sample");
  if (!values.empty()) {
    html += figure(distribution_plot(wanted, values, estimates),
                   "The bars are from " + samples + ", and any quantiles from the whole run.");
  }
  if (wanted.sensitivity) {
    std::vector<std::string> inputs;
    inputs.reserve(leading.size());
    for (const std::size_t axis : leading) inputs.push_back(names[axis]);
    html += figure(index_plot(wanted.output, inputs, estimates),
                   "Sobol indices. The first order is an input's share by itself, and the total "
                   "adds all that it does together with others.");
  }
  std::string scatter;
  for (std::size_t i = 0; i < std::min(leading.size(), most_leading_inputs) && !values.empty(); ++i)
    scatter +=
        scatter_plot(names[leading[i]], column_in(run.samples, leading[i]), wanted.output, values);
  return scatter.empty()
             ? html
             : html + figure(scatter, "The output against the inputs that matter most.");
}

}  // namespace

std::string distributions(const RunData& run) {
  const std::vector<Statistics>& all = run.job.model.statistics;
  const Result& result = run.points[run.plotted.front()].result;
  if (all.empty() || result.outputs.empty()) return "";
  EstimatesByName estimates;
  for (std::size_t i = 0; i < result.outputs.size(); ++i)
    estimates[result.names[i]] = result.outputs[i];
  std::string html;
  if (!run.job.sweep.empty())
    html += note("At " + shortened(label_of(result.parameters), 200) + ".");
  for (std::size_t i = 0; i < std::min(all.size(), most_described_outputs); ++i)
    html += describe_output(run, all[i], estimates);
  if (all.size() > most_described_outputs)
    html += note(
        fmt::format("These are the first {} of {} outputs.", most_described_outputs, all.size()));
  return html;
}

}  // namespace dicemill::report
