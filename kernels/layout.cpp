#include "kernels/layout.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "kernels/inputs/input_map.hpp"
#include "kernels/inputs/paths.hpp"
#include "kernels/pick_freeze.hpp"
#include "kernels/portable/columns.h"

namespace dicemill {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Axis between(int kind, double low, double high, double origin, double scale) {
  return {kind, {origin, scale, std::nextafter(low, high), std::nextafter(high, low)}};
}

Axis axis_of(Bounds bounds) {
  const auto [low, high] = bounds;
  if (low == 0 && high == 1) return between(DM_UNIT, low, high, 0, 1);
  if (std::isinf(low) && std::isinf(high)) return between(DM_WHOLE_LINE, low, high, 0, 1);
  if (std::isinf(high)) return between(DM_HALF_LINE, low, high, low, 1);
  if (std::isinf(low)) return between(DM_HALF_LINE, low, high, high, -1);
  return between(DM_BOUNDED, low, high, low, high - low);
}

Axis axis_of(const Input& input) {
  const double first = input.first;
  const double second = input.second;
  switch (input.distribution) {
    case Distribution::uniform:
      return between(DM_UNIFORM, first, second, first, second - first);
    case Distribution::normal:
      return between(DM_NORMAL, -infinity, infinity, first, second);
    case Distribution::lognormal:
      return between(DM_LOGNORMAL, 0, infinity, first, second);
    default:
      return between(DM_EXPONENTIAL, 0, infinity, 0, first);
  }
}

std::vector<Column> columns_of(const Model& model) {
  std::vector<Column> columns;
  std::size_t outputs = model.outputs.size();
  const auto add = [&](int kind, const std::string& output, double p = 0) {
    const auto source =
        static_cast<std::size_t>(std::ranges::find(model.outputs, output) - model.outputs.begin());
    columns.push_back({kind, source, kind == DM_EXP ? source : outputs++,
                       model.parameters.size() + 2 * columns.size(), p});
  };
  for (const Statistics& wanted : model.statistics) {
    if (wanted.sd || wanted.sensitivity) {
      add(DM_DEVIATION, wanted.output);
      add(DM_SQUARE, wanted.output);
    }
    std::set<double> tails(wanted.quantiles.begin(), wanted.quantiles.end());
    tails.insert(wanted.shortfall.begin(), wanted.shortfall.end());
    for (const double p : tails) {
      add(DM_BEYOND, wanted.output, p);
      if (std::ranges::count(wanted.shortfall, p) > 0) add(DM_EXCESS, wanted.output, p);
    }
  }
  for (const std::string& output : model.log_outputs) add(DM_EXP, output);
  return columns;
}

}  // namespace

std::vector<Axis> axes_of(const Model& model) {
  std::vector<Axis> axes;
  axes.reserve(model.axes());
  for (const Bounds& bounds : model.bounds) axes.push_back(axis_of(bounds));
  const std::vector<bool> are_mapped = mapped_inputs(model);
  const Input score{.distribution = Distribution::normal, .second = 1};
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Input& input = model.inputs[i];
    if (!input.is_path())
      axes.insert(axes.end(), input.axes(), axis_of(are_mapped[i] ? score : input));
  }
  axes.insert(axes.end(), inputs::path_steps(model), axis_of(score));
  return axes;
}

std::vector<std::string> axis_names(const Model& model) {
  std::vector<std::string> names;
  const auto add_elements = [&](const std::string& name, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}[{}]", name, i));
  };
  add_elements("x", model.bounds.size());
  for (const Input& input : model.inputs) {
    for (std::size_t i = 0; i < std::max<std::size_t>(input.count, 1); ++i) {
      const std::string name = input.count == 0 ? input.name : fmt::format("{}[{}]", input.name, i);
      if (input.is_path()) {
        add_elements(name, input.steps());
      } else {
        names.push_back(name);
      }
    }
  }
  return names;
}

std::vector<std::string> declared_outputs(const std::vector<std::string>& outputs) {
  std::vector<std::string> declared;
  for (std::size_t i = 0, count = 0; i < outputs.size(); i += std::max<std::size_t>(count, 1)) {
    const std::string name = outputs[i].substr(0, outputs[i].find('['));
    for (count = 0; i + count < outputs.size(); ++count) {
      if (outputs[i + count] != fmt::format("{}[{}]", name, count)) break;
    }
    declared.push_back(count == 0 ? outputs[i] : fmt::format("{}[{}]", name, count));
  }
  return declared;
}

Layout::Layout(const Model& model)
    : shape{.axes = model.axes(),
            .parameters = model.parameters.size(),
            .outputs = model.outputs.size(),
            .timeout_seconds = model.timeout_seconds},
      columns(columns_of(model)) {
  shape.parameters += 2 * columns.size();
  shape.slots = shape.outputs += columns.size() - model.log_outputs.size();
  std::size_t offset = model.axes() * sizeof(dm_axis) / sizeof(double);
  for (const Histogram& histogram : model.histograms) {
    first_slots.push_back(shape.slots);
    shape.slots += histogram.bins() + 1;
    auto& offsets = edge_offsets.emplace_back();
    for (const auto& edges : histogram.edges) {
      offsets.push_back(offset);
      offset += edges.size();
    }
  }
  for (Column& column : columns) {
    if (column.p > 0) column.grid = std::exchange(shape.slots, shape.slots + DM_GRID_BINS);
  }
  for (const Statistics& wanted : model.statistics) {
    if (wanted.sensitivity) shape.slots += sums_for_indices(shape.axes);
  }
  for (const Table& table : model.tables) {
    table_offsets.push_back(offset);
    offset += table.cells.size();
  }
  data_size = offset;
}

std::string data_of(const Model& model) {
  std::vector<dm_axis> placements;
  for (const Axis& axis : axes_of(model)) placements.push_back(axis.placement);

  std::vector<std::string_view> parts;
  std::size_t size = 0;
  const auto add = [&](const auto& values) {
    parts.emplace_back(reinterpret_cast<const char*>(values.data()),
                       values.size() * sizeof values.front());
    size += parts.back().size();
  };
  add(placements);
  for (const Histogram& histogram : model.histograms) {
    for (const auto& edges : histogram.edges) add(edges);
  }
  for (const Table& table : model.tables) add(table.cells);
  const InputMap inputs(model);
  add(inputs.plan());

  std::string data;
  data.reserve(size);  // growing it would double the largest thing in memory
  for (const std::string_view part : parts) data += part;
  return data;
}

}  // namespace dicemill
