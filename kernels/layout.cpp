#include "kernels/layout.hpp"

#include <cmath>
#include <limits>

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
    case Distribution::exponential:
      break;
  }
  return between(DM_EXPONENTIAL, 0, infinity, 0, first);
}

}  // namespace

std::vector<Axis> axes_of(const Model& model) {
  std::vector<Axis> axes;
  axes.reserve(model.axes());
  for (const Bounds& bounds : model.bounds) axes.push_back(axis_of(bounds));
  for (const Input& input : model.inputs) axes.push_back(axis_of(input));
  return axes;
}

Layout::Layout(const Model& model)
    : shape{.axes = model.axes(),
            .parameters = model.parameters.size(),
            .outputs = model.outputs.size(),
            .slots = model.outputs.size(),
            .timeout_seconds = model.timeout_seconds} {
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

  std::string data;
  data.reserve(size);  // growing it would double the largest thing in memory
  for (const std::string_view part : parts) data += part;
  return data;
}

}  // namespace dicemill
