#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"
#include "common/base/readable.hpp"
#include "kernels/inputs/input_map.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_shown_axes = 6;
constexpr std::size_t most_paired_axes = 3;
constexpr std::size_t most_outlined_boxes = 2000;
constexpr std::size_t density_bins = 64;
/// The share at either end of an unbounded axis that its plot may leave out.
constexpr double hidden_tail = 0.005;

/// The share of samples that would lie below this value if nothing steered them.
double plain_share_below(const Axis& axis, double value) {
  const bool rises = value_at(axis, 0.25) < value_at(axis, 0.75);
  double low = 0;
  double high = 1;
  for (int step = 0; step < 52; ++step) {
    const double middle = (low + high) / 2;
    ((value_at(axis, middle) < value) == rises ? low : high) = middle;
  }
  return rises ? low : 1 - low;
}

/// One axis of the model, cut into equal bins.
struct SampledAxis {
  std::size_t index = 0;
  Scale scale;
  std::vector<double> edges;

  /// `density_bins` for a value beyond the ends.
  [[nodiscard]] std::size_t bin_of(double value) const {
    const double place = scale.place(value);
    if (!(place >= 0 && place <= 1)) return density_bins;
    return std::min(static_cast<std::size_t>(place * density_bins), density_bins - 1);
  }
};

SampledAxis sampled_axis(const Model& model, const Axis& axis, std::size_t index,
                         std::vector<double> values) {
  const bool is_input = index >= model.bounds.size();
  const auto [name, is_score] = label_of_axis(model, index);
  Scale scale{name + (is_score ? ", as a normal score" : "")};
  std::ranges::sort(values);
  const auto tail = static_cast<std::size_t>(hidden_tail * static_cast<double>(values.size()));
  scale.hold(values[tail]);
  scale.hold(values[values.size() - 1 - tail]);
  if (!is_input) {
    scale.hold(model.bounds[index].low);
    scale.hold(model.bounds[index].high);
  } else {
    const bool is_uniform = axis.kind == DM_UNIFORM;
    scale.hold(value_at(axis, is_uniform || axis.kind == DM_EXPONENTIAL ? 0 : hidden_tail / 5));
    scale.hold(value_at(axis, is_uniform ? 1 : 1 - hidden_tail / 5));
  }
  SampledAxis sampled{index, scale.padded(0)};
  for (std::size_t i = 0; i <= density_bins; ++i) {
    sampled.edges.push_back(
        std::lerp(sampled.scale.low, sampled.scale.high, static_cast<double>(i) / density_bins));
  }
  return sampled;
}

/// The largest gap between the shares below a value, as sampled and as they would be unsteered.
double steering_of(const Axis& axis, const std::vector<double>& values) {
  double gap = 0;
  for (int sixteenth = 1; sixteenth < 16; ++sixteenth) {
    const double limit = value_at(axis, sixteenth / 16.0);
    const auto below = std::ranges::count_if(values, [&](double value) { return value < limit; });
    const double share = static_cast<double>(below) / static_cast<double>(values.size());
    gap = std::max(gap, std::fabs(share - plain_share_below(axis, limit)));
  }
  return gap;
}

std::vector<std::size_t> most_steered(const std::vector<Axis>& axes, const Placement& placement) {
  std::vector<double> steering;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    steering.push_back(steering_of(axes[i], placement.values[i]));
    order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return steering[i]; });
  order.resize(std::min(order.size(), most_shown_axes));
  return order;
}

std::string density_plot(const SampledAxis& sampled, const Axis& axis,
                         const std::vector<double>& values) {
  const double width = (sampled.scale.high - sampled.scale.low) / density_bins;
  std::vector<double> densities(density_bins + 1);
  for (const double value : values) {
    densities[sampled.bin_of(value)] += 1 / width / static_cast<double>(values.size());
  }
  densities.pop_back();
  Scale y{"density of samples", false, 0, 0};
  std::vector<Area> bars;
  std::vector<Mark> plain;
  for (std::size_t i = 0; i < density_bins; ++i) {
    const double left = sampled.edges[i];
    const double right = sampled.edges[i + 1];
    bars.push_back({left, right, 0, densities[i]});
    plain.push_back({left + width / 2,
                     (plain_share_below(axis, right) - plain_share_below(axis, left)) / width});
    y.hold(1.08 * std::max(densities[i], plain.back().y));
  }
  Plot plot("", sampled.scale, y);
  plot.fill(bars, "#d1e5f1");
  plot.line(steps(sampled.edges, densities), series_colour(0));
  plot.line(plain, guide_colour, true);
  return plot.svg();
}

std::string pair_plot(const SampledAxis& x, const SampledAxis& y, const Placement& placement) {
  const std::vector<double>& across = placement.values[x.index];
  const std::vector<double>& up = placement.values[y.index];
  Grid grid{x.edges, y.edges, std::vector<double>(density_bins * density_bins)};
  for (std::size_t i = 0; i < across.size(); ++i) {
    const std::size_t column = x.bin_of(across[i]);
    const std::size_t row = y.bin_of(up[i]);
    if (column == density_bins || row == density_bins) continue;
    grid.values[column * density_bins + row] += 1 / static_cast<double>(across.size());
  }
  Scale colours{"share of samples in a cell", true};
  for (const double share : grid.values) colours.hold(share);
  Plot plot("", x.scale, y.scale);
  plot.heat(grid, colours);
  const std::vector<double>& ends = placement.boxes;
  if (placement.values.size() == 2 && ends.size() / 4 <= most_outlined_boxes) {
    std::vector<Area> boxes;
    for (std::size_t i = 0; i + 3 < ends.size(); i += 4) {
      boxes.push_back({ends[i], ends[i + 1], ends[i + 2], ends[i + 3]});
    }
    plot.outline(boxes);
  }
  return plot.svg();
}

std::string means_of_steering(const Placement& placement) {
  std::vector<std::string> means;
  if (placement.map_bins > 0) {
    means.push_back("a map with " + counted(placement.map_bins, "bin") + " on each axis");
  }
  if (placement.components > 0) {
    means.push_back("a mixture of " + counted(placement.components, "Gaussian"));
  }
  if (const std::size_t boxes = placement.boxes.size() / 2 / placement.values.size(); boxes > 0) {
    means.push_back(fmt::format("{} {}", boxes, boxes == 1 ? "box" : "boxes"));
  }
  if (means.empty()) return "";
  return fmt::format("Towards the end, samples came from {}. ", fmt::join(means, " and "));
}

}  // namespace

std::string sampling(const RunData& run) {
  const Model& model = run.job.model;
  const Placement& placement = run.placement;
  const Result& result = run.points[run.plotted.front()].result;
  if (result.samples == 0) return "";
  std::string html;
  if (!run.job.sweep.empty())
    html += note("At " + shortened(label_of(result.parameters), 200) + ".");
  if (model.axes() == 0) {
    return element("p",
                   "The model draws all its random numbers itself, so there was nothing to steer.");
  }
  if (!result.reason.empty())
    html += element("p", "Why this method: " + shortened(result.reason, 1000) + ".");
  if (result.blind_spot > 0)
    html += element("p", "The blind spot: " + describe_blind_spot(result.blind_spot) + ".");

  if (placement.is_unknown) {
    return html + element("p",
                          "The samples were placed by the methods of another release, so this one "
                          "cannot show where they lay.");
  }
  if (placement.values.empty()) {
    return html + element("p",
                          "The samples were not steered: they cover the domain as plain Monte "
                          "Carlo's do, and any input follows its own distribution.");
  }

  const std::vector<Axis> axes = axes_of(model);
  std::vector<SampledAxis> shown;
  for (const std::size_t i : most_steered(axes, placement)) {
    shown.push_back(sampled_axis(model, axes[i], i, placement.values[i]));
  }
  std::vector<SampledAxis> paired = shown;
  paired.resize(std::min(shown.size(), most_paired_axes));
  std::ranges::sort(shown, {}, &SampledAxis::index);
  std::ranges::sort(paired, {}, &SampledAxis::index);
  std::string densities = legend({{"as sampled", series_colour(0)}, {"unsteered", guide_colour}});
  for (const SampledAxis& axis : shown) {
    densities += density_plot(axis, axes[axis.index], placement.values[axis.index]);
  }
  std::string pairs;
  for (std::size_t i = 0; i < paired.size(); ++i) {
    for (std::size_t j = i + 1; j < paired.size(); ++j)
      pairs += pair_plot(paired[i], paired[j], placement);
  }
  std::string caption = means_of_steering(placement) + "The plots show " +
                        counted(placement.values[0].size(), "point") +
                        ", drawn again from the rounds' proposals in proportion to their samples.";
  if (axes.size() > shown.size()) {
    caption += fmt::format(" These are the {} most steered of {} axes.", shown.size(), axes.size());
  }
  return html + figure(densities + pairs, caption);
}

}  // namespace dicemill::report
