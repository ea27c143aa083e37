#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/recipe.hpp"
#include "cli/report/sections.hpp"
#include "common/base/readable.hpp"
#include "dicemill/result.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_warnings = 20;
constexpr std::size_t most_result_rows = 1100;
/// More rows than this are folded away.
constexpr std::size_t most_open_rows = 24;
constexpr std::size_t most_swept_columns = 8;
constexpr std::size_t most_curves = 8;
constexpr std::size_t most_curve_marks = 400;

struct Verdict {
  std::string word;
  std::string meaning;
  bool is_good = false;
};

Verdict verdict_on(const PointData& point, bool is_live) {
  const Result& result = point.result;
  if (is_live && (!point.has_ended || !result.is_final)) {
    return {"still running", "These figures are as of the last work that was stored."};
  }
  if (!point.has_ended) {
    return {"unfinished",
            "The run failed, was killed, or did not get this far. Any figures are "
            "as of its last stored round, and come without their warnings."};
  }
  switch (result.status) {
    case Status::converged:
      return {"converged", "The accuracy that was asked for is reached.", true};
    case Status::completed:
      return {"completed", "The run came to its end; no accuracy was asked for.", true};
    case Status::divergent:
      return {"divergent", "A target has no finite value."};
    case Status::inconclusive:
      return {"inconclusive", "Some target could not be judged, or can never be met."};
    case Status::sample_limit:
      return {"sample limit", "The samples ran out before the accuracy that was asked for."};
    case Status::time_limit:
      return {"time limit", "The time ran out before the accuracy that was asked for."};
    default:
      return {"interrupted", "The run was stopped early; these are its estimates so far."};
  }
}

std::string verdicts(const RunData& run) {
  std::map<std::string, std::pair<Verdict, std::size_t>> counts;
  for (const PointData& point : run.points) {
    const Verdict verdict = verdict_on(point, run.is_live);
    ++counts.try_emplace(verdict.word, verdict, 0).first->second.second;
  }
  std::string html;
  for (const auto& [word, entry] : counts) {
    const auto& [verdict, count] = entry;
    html += fmt::format(
        "<p>{} {}</p>",
        element("b", run.job.sweep.empty() ? word : counted(count, "point") + ": " + word,
                verdict.is_good ? "status good" : "status"),
        verdict.meaning);
  }
  return html;
}

std::string facts(const RunData& run) {
  double samples = 0;
  double seconds = 0;
  std::set<std::string> methods;
  std::set<std::string> workers;
  for (const PointData& point : run.points) {
    samples += static_cast<double>(point.result.samples);
    seconds += point.result.seconds;
    if (point.result.samples > 0) methods.insert(shortened(point.result.method, 40));
    for (const auto& [device, count] : point.result.workers) workers.insert(device.first);
  }
  // The points of a sweep may have run at the same time.
  if (run.points.size() > 1 && run.seconds > 0) seconds = std::min(seconds, run.seconds);
  std::string html;
  const auto add = [&](std::string_view name, const std::string& value) {
    html += "<div>" + element("dt", name) + element("dd", shortened(value, 100)) + "</div>";
  };
  const Goal& goal = run.job.goal;
  add("Samples", readable_count(samples));
  add("Time", readable_seconds(seconds));
  if (!methods.empty()) add("Method", fmt::format("{}", fmt::join(methods, ", ")));
  if (goal.rel_error) add("Target, relative", fmt::format("{:g}", *goal.rel_error));
  if (goal.abs_error) add("Target, absolute", fmt::format("{:g}", *goal.abs_error));
  add("Seed", std::to_string(run.job.seed));
  if (!workers.empty()) add("Workers", std::to_string(workers.size()));
  add("Begun (UTC)", run.created);
  return "<dl>" + html + "</dl>";
}

/// What a reader needs of the model to make sense of the figures.
std::string subject(const Job& job) {
  std::vector<Parameter> fixed = job.model.parameters;
  std::erase_if(fixed, [&](const Parameter& parameter) {
    return std::ranges::count(job.sweep, parameter.name, &SweptParameter::name) > 0;
  });
  std::string html;
  if (!job.model.expression.empty()) {
    html += "<p>Model: " + element("code", shortened(job.model.expression, 300)) + "</p>";
  }
  if (!fixed.empty()) html += element("p", "Parameters: " + shortened(label_of(fixed), 600));
  return html;
}

std::string warnings(const RunData& run) {
  JobResult all{.job = {.sweep = run.job.sweep}};
  for (const PointData& point : run.points) {
    all.points.push_back(
        {.warnings = point.result.warnings, .parameters = point.result.parameters});
  }
  const std::vector<std::string> texts = warnings_of(all);
  std::string html;
  for (std::size_t i = 0; i < std::min(texts.size(), most_warnings); ++i) {
    html +=
        element("p", "Warning: " + shortened(without_folder(texts[i], run.job), 1000), "warning");
  }
  if (texts.size() > most_warnings) {
    html += element("p", "And " + counted(texts.size() - most_warnings, "more warning") + ".",
                    "warning");
  }
  return html;
}

std::string long_table(const std::vector<std::string>& header,
                       std::vector<std::vector<std::string>> rows, std::size_t all,
                       std::size_t text_columns) {
  if (rows.size() <= most_open_rows) return table(header, rows, text_columns);
  const std::string rest = table(header, {rows.begin() + most_open_rows, rows.end()}, text_columns);
  const std::string title = counted(rows.size() - most_open_rows, "more row");
  const std::string missing =
      note(counted(all - rows.size(), "further row") + " are in the run file.");
  const bool is_whole = all == rows.size();
  rows.resize(most_open_rows);
  return table(header, rows, text_columns) + "<details>" + element("summary", title) + rest +
         "</details>" + (is_whole ? "" : missing);
}

std::string outputs_table(const PointData& point) {
  const Result& result = point.result;
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i < std::min(result.outputs.size(), most_result_rows); ++i) {
    const Estimate& output = result.outputs[i];
    const double relative = output.error.value_or(NAN) / std::fabs(output.mean);
    rows.push_back({result.names.at(i), readable(output),
                    std::isfinite(relative) ? fmt::format("{:.1e}", relative) : "–",
                    fmt::format("{}", output.mean)});
  }
  if (rows.empty()) return note("There is no estimate yet.");
  return long_table({"Output", "Estimate", "Relative error", "Unrounded"}, std::move(rows),
                    result.outputs.size(), 1);
}

std::string sweep_table(const RunData& run) {
  const std::size_t columns = std::min(run.job.sweep.size(), most_swept_columns);
  std::vector<std::string> header;
  for (std::size_t i = 0; i < columns; ++i) header.push_back(run.job.sweep[i].name);
  header.insert(header.end(), run.featured.begin(), run.featured.end());
  header.insert(header.end(), {"Samples", "Status"});
  std::vector<std::vector<std::string>> rows(std::min(run.points.size(), most_result_rows));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const PointData& point = run.points[row];
    for (std::size_t i = 0; i < columns; ++i) {
      rows[row].push_back(fmt::format("{}", point.result.parameters[i].value));
    }
    for (const Estimate& estimate : point.featured) rows[row].push_back(readable(estimate));
    rows[row].push_back(readable_count(static_cast<double>(point.result.samples)));
    rows[row].push_back(verdict_on(point, run.is_live).word);
  }
  return long_table(header, std::move(rows), run.points.size(), columns);
}

/// Points that differ only in one parameter.
struct Curve {
  std::string label;
  std::vector<const PointData*> points;
};

std::vector<Curve> curves_along(const RunData& run, std::size_t along) {
  std::vector<Curve> curves;
  std::map<std::string, std::size_t> places;
  for (const PointData& point : run.points) {
    std::vector<Parameter> others = point.result.parameters;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(along));
    const auto [place, is_new] = places.try_emplace(label_of(others), curves.size());
    if (is_new) curves.push_back({place->first});
    curves[place->second].points.push_back(&point);
  }
  return curves;
}

std::string sweep_plot(const RunData& run, const std::vector<Curve>& curves, std::size_t along,
                       std::size_t name) {
  const SweptParameter& swept = run.job.sweep[along];
  const std::size_t stride = (swept.values.size() + most_curve_marks - 1) / most_curve_marks;
  std::vector<std::vector<Mark>> series;
  std::vector<double> means;
  for (const Curve& curve : curves) {
    auto& marks = series.emplace_back();
    for (std::size_t i = 0; i < curve.points.size(); i += stride) {
      const Estimate& estimate = curve.points[i]->featured[name];
      marks.push_back({curve.points[i]->result.parameters[along].value, estimate.mean,
                       estimate.error.value_or(0)});
      means.push_back(estimate.mean);
    }
    std::ranges::sort(marks, {}, &Mark::x);
  }
  const auto wants_log = [](const std::vector<double>& values, double factor) {
    return spans_factor(values, factor) && std::ranges::count(values, 0.0) == 0;
  };
  // Evenly spaced values may span decades too, but do not crowd at the low end.
  const double top = std::ranges::max(swept.values);
  const auto low = std::ranges::count_if(swept.values, [&](double x) { return x < top / 4; });
  const bool is_crowded = 2 * static_cast<std::size_t>(low) >= swept.values.size();
  Scale x{swept.name, is_crowded && wants_log(swept.values, 99)};
  Scale y{run.featured[name], wants_log(means, 1000)};
  for (const auto& marks : series) {
    for (const Mark& mark : marks) {
      x.hold(mark.x);
      y.hold(mark.y - mark.error);
      y.hold(mark.y + mark.error);
    }
  }
  Plot plot("", x.padded(0.05), y.padded(0.06));
  for (std::size_t i = 0; i < series.size(); ++i) {
    plot.line(series[i], series_colour(i));
    plot.dots(series[i], series_colour(i));
  }
  return plot.svg();
}

std::string sweep_figure(const RunData& run) {
  const auto& sweep = run.job.sweep;
  const auto along = static_cast<std::size_t>(
      std::ranges::max_element(sweep, {}, [](const auto& swept) { return swept.values.size(); }) -
      sweep.begin());
  std::vector<Curve> curves = curves_along(run, along);
  std::string caption = "The points share their random numbers, so their errors are correlated.";
  if (sweep[along].values.size() > most_curve_marks) caption += " Not every point is drawn.";
  if (curves.size() > most_curves) {
    caption += fmt::format(" These are the first {} of {} curves.", most_curves, curves.size());
    curves.resize(most_curves);
  }
  std::string plots;
  for (std::size_t name = 0; name < run.featured.size(); ++name) {
    plots += sweep_plot(run, curves, along, name);
  }
  std::vector<LegendEntry> entries;
  for (std::size_t i = 0; i < curves.size() && sweep.size() > 1; ++i) {
    entries.push_back({curves[i].label, series_colour(i)});
  }
  return figure(entries.empty() ? plots : legend(entries) + plots, caption);
}

}  // namespace

std::string summary(const RunData& run) { return verdicts(run) + facts(run) + warnings(run); }

std::string results(const RunData& run) {
  const std::string errors = "Each ± and each error bar is one standard error.";
  const PointData& first = run.points[run.plotted.front()];
  if (run.job.sweep.empty()) return subject(run.job) + outputs_table(first) + note(errors);
  std::string html = subject(run.job) + sweep_table(run) + note(errors) + sweep_figure(run);
  if (first.result.outputs.size() > run.featured.size()) {
    html += element("h3", shortened("All outputs at " + label_of(first.result.parameters), 200)) +
            outputs_table(first);
  }
  return html;
}

std::string legend_of_points(const RunData& run) {
  if (run.job.sweep.empty()) return "";
  std::vector<LegendEntry> entries;
  entries.reserve(run.plotted.size());
  for (const std::size_t point : run.plotted) {
    entries.push_back(
        {label_of(run.points[point].result.parameters), series_colour(entries.size())});
  }
  return legend(entries);
}

}  // namespace dicemill::report
