#include "cli/report/run_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace dicemill::report {
namespace {

constexpr std::size_t most_featured = 4;
constexpr std::size_t most_plotted = 5;
constexpr double most_steps = 150;

std::vector<std::string> featured_among(std::vector<std::string> names, const Job& job) {
  std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
    return std::ranges::find(job.targets, name) != job.targets.end();
  });
  names.resize(std::min(names.size(), most_featured));
  return names;
}

Estimate estimate_of(const Result& result, const std::string& name) {
  const auto at =
      static_cast<std::size_t>(std::ranges::find(result.names, name) - result.names.begin());
  return at < result.outputs.size() ? Estimate(result.outputs[at]) : Estimate{NAN};
}

/// Keeps the first and the last estimate, and others evenly spaced in the logarithm of the samples.
std::vector<RoundEstimate> read_history(const RunReader& reader, std::size_t point,
                                        const std::string& name) {
  std::vector<RoundEstimate> all;
  reader.each_estimate(point, name, [&](const RoundEstimate& step) { all.push_back(step); });
  if (static_cast<double>(all.size()) <= most_steps) return all;
  const auto samples = [](const RoundEstimate& step) { return static_cast<double>(step.samples); };
  const double factor = std::pow(samples(all.back()) / samples(all.front()), 1 / most_steps);
  std::vector<RoundEstimate> kept = {all.front()};
  for (const RoundEstimate& step : all) {
    if (samples(step) > samples(kept.back()) * factor || &step == &all.back()) kept.push_back(step);
  }
  return kept;
}

/// Spread evenly over the points that have begun.
std::vector<std::size_t> choose_plotted(const std::vector<std::size_t>& begun) {
  if (begun.size() <= 1) return {begun.empty() ? 0 : begun[0]};
  const std::size_t count = std::min(begun.size(), most_plotted);
  std::vector<std::size_t> plotted(count);
  for (std::size_t i = 0; i < count; ++i) plotted[i] = begun[i * (begun.size() - 1) / (count - 1)];
  return plotted;
}

void read_rounds(const RunReader& reader, RunData& run) {
  std::vector<std::size_t> begun;
  std::set<std::uint64_t> budgets;
  for (std::size_t i = 0; i < reader.points(); ++i) {
    reader.each_round(i, [&](const RoundSummary& round) {
      if (begun.empty() || begun.back() != i) begun.push_back(i);
      budgets.insert(round.budget);
    });
  }
  run.plotted = choose_plotted(begun);
  run.budgets.assign(budgets.begin(), budgets.end());
}

void read_points(const RunReader& reader, RunData& run) {
  for (std::size_t i = 0; i < reader.points(); ++i) {
    StoredPoint stored = reader.point(i);
    run.has_other_methods |= stored.has_other_methods;
    if (i == run.plotted.front()) run.placement = read_placement(reader, i, stored.takeover_round);
    PointData& point =
        run.points.emplace_back(PointData{std::move(stored.result), stored.has_ended});
    if (run.featured.empty()) run.featured = featured_among(point.result.names, run.job);
    const bool is_plotted = std::ranges::find(run.plotted, i) != run.plotted.end();
    for (const std::string& name : run.featured) {
      point.featured.push_back(estimate_of(point.result, name));
      if (is_plotted) point.history.push_back(read_history(reader, i, name));
    }
    if (is_plotted) continue;
    point.result.names = std::vector<std::string>();
    point.result.outputs = std::vector<OutputEstimate>();
    point.result.bins = std::vector<Estimate>();
  }
  for (PointData& point : run.points) {
    point.featured.resize(run.featured.size(), {NAN});
    point.history.resize(run.featured.size());
  }
}

}  // namespace

RunData read_run(const RunReader& reader) {
  RunData run{.job = reader.job(),
              .sources = reader.sources(),
              .created = reader.created().substr(0, std::string_view("2025-03-01T14:05").size()),
              .seconds = reader.seconds(),
              .is_live = reader.is_running()};
  std::ranges::replace(run.created, 'T', ' ');
  read_rounds(reader, run);
  read_points(reader, run);
  run.samples = reader.kept_samples(run.plotted.front());
  return run;
}

std::string label_of(const std::vector<Parameter>& parameters) {
  std::string label;
  for (const auto& [name, value] : parameters) {
    label += fmt::format("{}{} = {}", label.empty() ? "" : ", ", name, value);
  }
  return label;
}

}  // namespace dicemill::report
