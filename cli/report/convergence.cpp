#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"

namespace dicemill::report {
namespace {

using Series = std::vector<std::vector<Mark>>;

/// For each plotted point, the marks that `mark_of` makes of its history.
template <typename MarkOf>
Series series_of(const RunData& run, std::size_t name, const MarkOf& mark_of) {
  Series series;
  for (const std::size_t point : run.plotted) {
    auto& marks = series.emplace_back();
    for (const RoundEstimate& step : run.points[point].history[name]) {
      const Mark mark = mark_of(step);
      if (mark.x > 0 && std::isfinite(mark.y + mark.error)) marks.push_back(mark);
    }
  }
  return series;
}

void hold_all(const Series& series, Scale& x, Scale& y) {
  for (const auto& marks : series) {
    for (const Mark& mark : marks) {
      x.hold(mark.x);
      y.hold(mark.y - mark.error);
      y.hold(mark.y + mark.error);
    }
  }
}

void draw_all(const Series& series, Plot& plot) {
  for (std::size_t i = 0; i < series.size(); ++i) {
    plot.line(series[i], series_colour(i));
    std::vector<Mark> centres = series[i];
    for (Mark& mark : centres) mark.error = 0;
    plot.dots(centres, series_colour(i));
  }
}

/// In a sweep the points' values lie far apart, so each is shown against its own last one.
std::string estimate_plot(const RunData& run, std::size_t name) {
  Series series = series_of(run, name, [](const RoundEstimate& step) {
    return Mark{static_cast<double>(step.samples), step.estimate.mean,
                step.estimate.error.value_or(0)};
  });
  const bool is_sweep = !run.job.sweep.empty();
  for (auto& marks : series) {
    const double last = is_sweep && !marks.empty() ? marks.back().y : 0;
    for (Mark& mark : marks) mark.y -= last;
  }
  Scale x{"samples", true};
  Scale y{is_sweep ? "estimate − last estimate" : "estimate"};
  hold_all(series, x, y);
  if (x.is_empty()) return "";
  x = x.padded(0.04);
  Plot plot(run.featured[name], x, y.padded(0.06));
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (series[i].empty()) continue;
    const Mark last = series[i].back();
    plot.line({{x.low, last.y}, {x.high, last.y}}, guide_colour, true);
    plot.band(series[i], series_colour(i));
    plot.dots({last}, series_colour(i));
  }
  draw_all(series, plot);
  return plot.svg();
}

/// The error at which this output is done, or 0.
double target_error(const RunData& run, std::size_t name) {
  const Job& job = run.job;
  const bool is_target =
      job.targets.empty() || std::ranges::count(job.targets, run.featured[name]) > 0;
  if (!is_target || !job.sweep.empty()) return 0;
  return std::fmax(job.goal.abs_error.value_or(0),
                   job.goal.rel_error.value_or(0) * std::fabs(run.points[0].featured[name].mean));
}

std::string error_plot(const RunData& run, std::size_t name, bool is_against_time) {
  const Series series = series_of(run, name, [&](const RoundEstimate& step) {
    const double error = step.estimate.error.value_or(0);
    return Mark{is_against_time ? step.seconds : static_cast<double>(step.samples),
                error > 0 ? error : NAN};
  });
  Scale x{is_against_time ? "time (s)" : "samples", true};
  Scale y{"standard error", true};
  hold_all(series, x, y);
  if (x.is_empty()) return "";
  x.is_log = x.high > 10 * x.low;
  const double target = target_error(run, name);
  y.hold(target);
  x = x.padded(0.04);
  Plot plot(is_against_time ? "error against time" : "error against samples", x, y.padded(0.08));
  if (target > 0) plot.line({{x.low, target}, {x.high, target}}, series_colour(1), true);
  if (!is_against_time && !series[0].empty()) {
    const Mark first = series[0].front();
    plot.line({first, {x.high, first.y * std::sqrt(first.x / x.high)}}, guide_colour, true);
  }
  draw_all(series, plot);
  return plot.svg();
}

}  // namespace

std::string convergence(const RunData& run) {
  std::string html;
  bool has_target = false;
  for (std::size_t name = 0; name < run.featured.size(); ++name) {
    const auto has_path = [&](std::size_t point) {
      return run.points[point].history[name].size() > 1;
    };
    if (std::ranges::none_of(run.plotted, has_path)) continue;
    html += figure(
        estimate_plot(run, name) + error_plot(run, name, false) + error_plot(run, name, true), "");
    has_target |= target_error(run, name) > 0;
  }
  if (html.empty()) return "";
  std::string caption =
      "Each dot is the estimate after a round, in a band of one standard error. Samples and time "
      "include training. The grey slope is 1/√N, at which plain Monte Carlo's error falls.";
  if (has_target) caption += " The orange line is the target.";
  const std::size_t names = run.points[run.plotted.front()].result.outputs.size();
  if (names > run.featured.size()) {
    caption += fmt::format(" These are {} of {}.", run.featured.size(), counted(names, "output"));
  }
  return legend_of_points(run) + html + note(caption);
}

}  // namespace dicemill::report
