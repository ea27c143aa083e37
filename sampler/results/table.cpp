#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include <ostream>
#include "common/base/readable.hpp"
#include "common/base/text.hpp"
#include "dicemill/differences.hpp"
#include "dicemill/result.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_bins_shown = 100;

using Row = std::pair<std::string, std::string>;

void write_rows(std::ostream& out, const std::vector<Row>& rows, std::string_view indent) {
  std::size_t width = 0;
  for (const auto& [label, value] : rows) width = std::max(width, label.size());
  for (const auto& [label, value] : rows) {
    out << fmt::format("{}{:<{}}  {}\n", indent, label, width, value);
  }
}

/// "[0, 0.5) [2, 4)"; the last axis runs fastest.
std::string bin_label(const Histogram& histogram, std::size_t bin) {
  std::string label;
  for (std::size_t axis = histogram.edges.size(); axis-- > 0;) {
    const std::vector<double>& edges = histogram.edges[axis];
    const std::size_t index = bin % (edges.size() - 1);
    bin /= edges.size() - 1;
    label = fmt::format("[{:.10g}, {:.10g}){}{}", edges[index], edges[index + 1],
                        label.empty() ? "" : " ", label);
  }
  return label;
}

std::string readable_bin(const Estimate& bin) {
  return bin.mean == 0 && !bin.error ? "0 (nothing tallied)" : readable(bin);
}

void write_histogram(std::ostream& out, const Histogram& histogram, const Estimate* bins) {
  const std::size_t count = histogram.bins();
  std::vector<Row> rows;
  if (count <= most_bins_shown) {
    for (std::size_t bin = 0; bin < count; ++bin) {
      rows.emplace_back(bin_label(histogram, bin), readable_bin(bins[bin]));
    }
  } else {
    rows.emplace_back(fmt::format("{} bins", count), "too many to show; --json has them");
  }
  rows.emplace_back("outside", readable_bin(bins[count]));
  out << "\n" << histogram.name << "\n";
  write_rows(out, rows, "  ");
}

/// The number that has this logarithm, also where no double holds it.
std::string readable_exponential(const Estimate& logarithm) {
  if (!logarithm.error) return "unknown";
  const double decade = std::floor(logarithm.mean / std::numbers::ln10);
  const double digits = std::exp(logarithm.mean - decade * std::numbers::ln10);
  return fmt::format("({})e{:.0f}", readable({digits, digits * *logarithm.error}), decade);
}

std::string_view ending(Status status) {
  switch (status) {
    case Status::sample_limit:
      return "stopped at the sample limit";
    case Status::time_limit:
      return "stopped at the time limit";
    default:
      return name_of(status);
  }
}

/// "albedo = 0.5, depth = 2".
std::string label_of(const Result& point) {
  std::vector<std::string> parts;
  parts.reserve(point.parameters.size());
  for (const auto& [name, value] : point.parameters)
    parts.push_back(fmt::format("{} = {}", name, value));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void write_point(std::ostream& out, const Model& model, const Result& result) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < result.outputs.size(); ++i) {
    if (i < model.outputs.size() && std::ranges::count(model.log_outputs, model.outputs[i]) > 0)
      rows.emplace_back(model.outputs[i], readable_exponential(result.outputs[i]));
    rows.emplace_back(printable(result.names[i]), readable(result.outputs[i]));
  }
  write_rows(out, rows, "");
  if (!result.bins.empty()) {
    const Estimate* bins = result.bins.data();
    for (const Histogram& histogram : model.histograms) {
      write_histogram(out, histogram, bins);
      bins += histogram.bins() + 1;
    }
  }
  out << fmt::format("\n{}: {} sample{} in {}, method {}, seed {}\n", ending(result.status),
                     readable_count(static_cast<double>(result.samples)),
                     result.samples == 1 ? "" : "s", readable_seconds(result.seconds),
                     printable(result.method), result.seed);
  if (!result.reason.empty()) out << printable(result.reason) << "\n";
  if (result.blind_spot > 0) out << describe_blind_spot(result.blind_spot) << "\n";
}

}  // namespace

void write_table(std::ostream& out, const JobResult& all) {
  for (const Result& point : all.points) {
    if (&point != &all.points.front()) out << "\n";
    if (!point.parameters.empty()) out << "== " << label_of(point) << "\n";
    write_point(out, all.job.model, point);
  }
  if (!all.run_file.empty()) out << "run file: " << printable(all.run_file.string()) << "\n";
}

void write_differences_table(std::ostream& out, const JobResult& all) {
  for (const SweepStep& step : differences_of(all)) {
    const Parameter& to = all.points[step.to].parameters[step.parameter];
    out << fmt::format("\n== from {} to {} = {}\n", label_of(all.points[step.from]), to.name,
                       to.value);
    std::vector<Row> rows;
    for (const auto& [name, difference, slope] : step.changes) {
      rows.emplace_back(printable(name) + " difference", readable(difference));
      rows.emplace_back(printable(name) + " slope", readable(slope));
    }
    write_rows(out, rows, "");
  }
}

std::vector<std::string> warnings_of(const JobResult& all) {
  if (all.job.sweep.empty()) return all.points.front().warnings;
  std::vector<std::string> texts;
  std::map<std::string, std::vector<const Result*>> points_by_text;
  for (const Result& point : all.points) {
    for (const std::string& text : point.warnings) {
      if (!points_by_text.contains(text)) texts.push_back(text);
      points_by_text[text].push_back(&point);
    }
  }
  for (std::string& text : texts) {
    const auto& points = points_by_text.at(text);
    const std::size_t more = points.size() - 1;
    text = fmt::format("at {}{}: {}", label_of(*points.front()),
                       more == 0 ? "" : fmt::format(" and {} more", more), text);
  }
  return texts;
}

}  // namespace dicemill
