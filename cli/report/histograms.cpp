#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"
#include "common/base/readable.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_line_bins = 256;
constexpr std::size_t most_map_bins = 100;
constexpr std::size_t most_listed_bins = 100;
/// A few faint cells must not use up the colours.
constexpr double widest_colour_range = 1e4;
/// Past this, histograms get their totals but no plots.
constexpr std::size_t most_histogram_bytes = 1'500'000;

/// A histogram's bins, in which the last axis runs fastest, and then what fell outside.
using Bins = std::span<const Estimate>;

/// An axis on which every `merged` bins are drawn as one.
struct DrawnAxis {
  DrawnAxis(const Histogram& histogram, std::size_t axis, std::size_t most_bins)
      : bins(histogram.edges[axis].size() - 1), merged((bins + most_bins - 1) / most_bins) {
    const std::vector<double>& all = histogram.edges[axis];
    for (std::size_t i = 0; i < bins; i += merged) edges.push_back(all[i]);
    edges.push_back(all.back());
    for (std::size_t later = axis + 1; later < histogram.edges.size(); ++later) {
      stride *= histogram.edges[later].size() - 1;
    }
    // Logarithmic, if that makes the bins more alike in width.
    const double width_ratio = (all[bins] - all[bins - 1]) / (all[1] - all[0]);
    const bool is_log = all[0] > 0 && width_ratio > std::sqrt(all[bins - 1] / all[0]) * 1.01;
    scale = {histogram.edges.size() == 1 ? histogram.name : fmt::format("axis {}", axis + 1),
             is_log, all.front(), all.back()};
  }

  [[nodiscard]] std::size_t index_of(std::size_t bin) const { return bin / stride % bins; }
  [[nodiscard]] std::size_t size() const { return edges.size() - 1; }
  [[nodiscard]] double centre(std::size_t i) const {
    return scale.is_log ? std::sqrt(edges[i]) * std::sqrt(edges[i + 1])
                        : std::midpoint(edges[i], edges[i + 1]);
  }

  std::size_t bins;
  std::size_t merged;
  std::size_t stride = 1;
  std::vector<double> edges;
  Scale scale;
};

std::string per_bins(std::size_t merged) {
  return merged == 1 ? "weight per bin" : "weight per " + counted(merged, "bin");
}

/// The bins along one axis, from bin `first` on.
std::vector<Mark> profile_of(Bins bins, const DrawnAxis& axis, std::size_t first) {
  std::vector<Mark> marks(axis.size());
  for (std::size_t i = 0; i < axis.bins; ++i) {
    const Estimate& bin = bins[first + i * axis.stride];
    Mark& mark = marks[i / axis.merged];
    mark = {axis.centre(i / axis.merged), mark.y + bin.mean,
            std::hypot(mark.error, bin.error.value_or(0))};
  }
  return marks;
}

/// The place along an axis at which the other axes hold most weight.
std::size_t heaviest_along(const DrawnAxis& axis, Bins bins) {
  std::vector<double> weights(axis.bins);
  for (std::size_t bin = 0; bin + 1 < bins.size(); ++bin) {
    weights[axis.index_of(bin)] += std::fabs(bins[bin].mean);
  }
  return static_cast<std::size_t>(std::ranges::max_element(weights) - weights.begin());
}

/// Along one axis, through the heaviest place of any others.
std::string profile_plot(const Histogram& histogram, const std::vector<Bins>& points,
                         std::size_t along, PlotShape shape) {
  const DrawnAxis axis(histogram, along, most_line_bins);
  std::size_t first = 0;
  std::vector<std::string> cuts;
  for (std::size_t i = 0; i < histogram.edges.size(); ++i) {
    if (i == along) continue;
    const DrawnAxis other(histogram, i, histogram.edges[i].size());
    const std::size_t cut = heaviest_along(other, points.front());
    first += cut * other.stride;
    cuts.push_back(fmt::format("axis {} ≈ {:.3g}", i + 1, other.centre(cut)));
  }
  std::vector<std::vector<Mark>> series;
  std::vector<std::vector<double>> heights;
  std::vector<double> all;
  for (const Bins bins : points) {
    series.push_back(bins.empty() ? std::vector<Mark>() : profile_of(bins, axis, first));
    heights.emplace_back();
    for (const Mark& mark : series.back()) heights.back().push_back(all.emplace_back(mark.y));
  }
  Scale y{per_bins(axis.merged), spans_factor(all, 1000)};
  y.hold(0);
  for (const auto& marks : series) {
    for (const Mark& mark : marks) {
      y.hold(y.is_log ? mark.y : mark.y - mark.error);
      y.hold(mark.y + mark.error);
    }
  }
  const bool starts_at_zero = y.low == 0;
  y = y.padded(0.06);
  if (starts_at_zero) y.low = 0;
  Plot plot(cuts.empty() ? "" : fmt::format("cut at {}", fmt::join(cuts, ", ")), axis.scale, y,
            std::move(shape));
  for (std::size_t i = 0; i < series.size(); ++i) {
    plot.line(steps(axis.edges, heights[i]), series_colour(i));
    plot.dots(series[i], series_colour(i));
  }
  return plot.svg();
}

/// Two axes, summed over any third.
std::string map_plot(const Histogram& histogram, Bins bins, std::size_t first, std::size_t second,
                     bool shows_errors) {
  const DrawnAxis x(histogram, first, most_map_bins);
  const DrawnAxis y(histogram, second, most_map_bins);
  Grid grid{x.edges, y.edges, std::vector<double>(x.size() * y.size())};
  std::vector<double> errors(grid.values.size());
  for (std::size_t bin = 0; bin + 1 < bins.size(); ++bin) {
    const std::size_t cell = x.index_of(bin) / x.merged * y.size() + y.index_of(bin) / y.merged;
    grid.values[cell] += bins[bin].mean;
    if (shows_errors) errors[cell] = std::hypot(errors[cell], bins[bin].error.value_or(0));
  }
  for (std::size_t cell = 0; cell < errors.size(); ++cell) {
    double& value = grid.values[cell];
    if (shows_errors && value != 0) value = errors[cell] / std::fabs(value);
    if (value == 0) value = NAN;
  }
  const bool is_summed = histogram.edges.size() == 3;
  Scale colours{shows_errors ? "error / |weight|"
                : is_summed  ? "weight"
                             : per_bins(x.merged * y.merged),
                spans_factor(grid.values, shows_errors ? 10 : 1000)};
  for (const double value : grid.values) colours.hold(value);
  if (colours.is_log) colours.low = std::max(colours.low, colours.high / widest_colour_range);
  Plot plot(shows_errors ? "relative error"
            : is_summed  ? fmt::format("summed over axis {}", 4 - first - second)
                         : histogram.name,
            x.scale, y.scale);
  plot.heat(grid, colours);
  return plot.svg();
}

std::string bin_list(const Histogram& histogram, Bins bins) {
  const std::vector<double>& edges = histogram.edges[0];
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
    rows.push_back({fmt::format("[{:.10g}, {:.10g})", edges[i], edges[i + 1]), readable(bins[i])});
  }
  return "<details><summary>The bins</summary>" + table({"Bin", "Weight"}, rows) + "</details>";
}

std::string totals(const RunData& run, const std::vector<Bins>& points) {
  std::string html;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points[i].empty()) continue;
    double inside = 0;
    for (const Estimate& bin : points[i].first(points[i].size() - 1)) inside += bin.mean;
    const Estimate& outside = points[i].back();
    const std::string label = label_of(run.points[run.plotted[i]].result.parameters);
    html +=
        note(fmt::format("{} bins hold {:.5g} in all. Outside them: {}.",
                         label.empty() ? "The" : "At " + shortened(label, 100) + ", the", inside,
                         outside.mean == 0 && !outside.error ? "nothing" : readable(outside)));
  }
  return html;
}

std::string plots_of(const RunData& run, const Histogram& histogram,
                     const std::vector<Bins>& points) {
  const std::size_t axes = histogram.edges.size();
  const bool is_merged = std::ranges::any_of(histogram.edges, [&](const auto& edges) {
    return edges.size() - 1 > (axes == 1 ? most_line_bins : most_map_bins);
  });
  const std::string merging =
      is_merged ? "Neighbouring bins are drawn as one, with errors added as if independent." : "";
  if (axes == 1) {
    const bool is_listed = run.job.sweep.empty() && histogram.bins() <= most_listed_bins;
    return figure(legend_of_points(run) + profile_plot(histogram, points, 0, {690, 280}), merging) +
           (is_listed ? bin_list(histogram, points[0]) : "");
  }
  const auto mapped = std::ranges::find_if(points, [](Bins bins) { return !bins.empty(); });
  const auto map = [&](std::size_t first, std::size_t second, bool shows_errors) {
    return map_plot(histogram, *mapped, first, second, shows_errors);
  };
  const std::size_t point = run.plotted[static_cast<std::size_t>(mapped - points.begin())];
  const std::string label = shortened(label_of(run.points[point].result.parameters), 200);
  std::string profiles = legend_of_points(run);
  for (std::size_t axis = 0; axis < axes; ++axis)
    profiles += profile_plot(histogram, points, axis, {});
  return figure(
             map(0, 1, false) + (axes == 2 ? map(0, 1, true) : map(0, 2, false) + map(1, 2, false)),
             (label.empty() ? "" : "At " + label + ". ") +
                 "White cells are empty; the palest colour also stands for all below it. " +
                 merging) +
         figure(profiles, "");
}

}  // namespace

std::string histograms(const RunData& run) {
  std::string html;
  std::size_t first = 0;
  for (const Histogram& histogram : run.job.model.histograms) {
    const std::size_t count = histogram.bins() + 1;
    std::vector<Bins> points;
    for (const std::size_t point : run.plotted) {
      const Bins all = run.points[point].result.bins;
      points.push_back(all.size() < first + count ? Bins() : all.subspan(first, count));
    }
    if (std::ranges::all_of(points, [](Bins bins) { return bins.empty(); })) {
      return note("Histograms are stored when a run with an estimate ends or is interrupted.");
    }
    std::vector<std::size_t> shape;
    for (const auto& edges : histogram.edges) shape.push_back(edges.size() - 1);
    html += element(
        "h3", fmt::format("{} ({} bins)", shortened(histogram.name, 100), fmt::join(shape, " × ")));
    html += html.size() < most_histogram_bytes
                ? plots_of(run, histogram, points)
                : note("Not drawn, to keep this page small; the run file has its bins.");
    html += totals(run, points);
    first += count;
  }
  if (html.empty()) return "";
  return note("A bin holds the integral of the weight tallied in it, not divided by its width.") +
         html;
}

}  // namespace dicemill::report
