#include "dicemill/boxes.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "common/base/limits.hpp"
#include "dicemill/job.hpp"
#include "kernels/inputs/input_map.hpp"
#include "kernels/inputs/paths.hpp"
#include "kernels/layout.hpp"
#include "sampler/custom/refuse.hpp"
#include "sampler/estimates/replicates.hpp"

namespace dicemill {
namespace {

/// Every replicate is a strand, which has its cost; so a crowded round gives each box fewer.
constexpr std::uint64_t most_replicates = 32;
constexpr std::uint64_t fewest_box_replicates = 8;
constexpr std::uint64_t strands_of_a_crowded_round = 4096;

/// Names a box or a point in messages.
struct Item {
  std::string_view kind;
  std::size_t index = 0;

  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) const {
    refuse_request("{} {}: {}", kind, index, fmt::format(cause, std::forward<Args>(args)...));
  }

  void check_length(std::string_view name, std::size_t length, std::size_t wanted) const {
    if (length != wanted) refuse("'{}' has length {}, but needs {} numbers", name, length, wanted);
  }

  void check_within(std::string_view name, std::size_t axis, double value, Bounds bounds) const {
    if (value >= bounds.low && value <= bounds.high) return;
    refuse("{}[{}] is {}, but must lie from {} to {}", name, axis, value, bounds.low, bounds.high);
  }
};

/// Undoes dm_place for an infinite axis.
double unit_position(const Axis& axis, double x) {
  if (axis.kind == DM_HALF_LINE) {
    const double distance = (x - axis.placement.origin) * axis.placement.scale;
    return std::isinf(distance) ? 1 : distance / (1 + distance);
  }
  if (std::isinf(x * x)) return x > 0 ? 1 : 0;
  return (1 + x / (0.5 + std::sqrt(0.25 + x * x))) / 2;
}

struct Side {
  double start = 0;
  double width = 0;
};

Side unit_side(const Axis& axis, double low, double high) {
  if (axis.kind == DM_UNIT || axis.kind == DM_BOUNDED) {
    const dm_axis& placement = axis.placement;
    return {(low - placement.origin) / placement.scale, (high - low) / placement.scale};
  }
  const double from = unit_position(axis, low);
  const double to = unit_position(axis, high);
  return {std::min(from, to), std::fabs(to - from)};
}

/// Adds a box to the round, and returns its share of the unit cube.
Quad add_box(Round& round, const Model& model, const std::vector<Axis>& axes, const Box& box,
             const Item& item) {
  item.check_length("low", box.low.size(), model.bounds.size());
  item.check_length("high", box.high.size(), model.bounds.size());
  Quad volume = 1;
  for (std::size_t i = 0; i < model.bounds.size(); ++i) {
    const double low = box.low[i];
    const double high = box.high[i];
    item.check_within("low", i, low, model.bounds[i]);
    item.check_within("high", i, high, model.bounds[i]);
    if (low >= high) item.refuse("low[{0}] is {1}, but must be below high[{0}], {2}", i, low, high);
    const Side side = unit_side(axes[i], low, high);
    if (side.width == 0) {
      item.refuse("from {} to {} is too thin or too far out to be sampled", low, high);
    }
    round.boxes.insert(round.boxes.end(), {side.start, side.width});
    volume *= side.width;
  }
  for (std::size_t i = model.bounds.size(); i < axes.size(); ++i) {
    round.boxes.insert(round.boxes.end(), {0, 1});
  }
  return volume;
}

/// A point gives its inputs in the model's order.
std::vector<Axis> axes_in_model_order(const Model& model) {
  const std::vector<Axis> sampled = axes_of(model);
  const std::vector<std::size_t> places = inputs::places_of_axes(model);
  std::vector<Axis> axes(sampled.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) axes[places[axis]] = sampled[axis];
  return axes;
}

void add_point(Round& round, const Model& model, const std::vector<Axis>& axes,
               const InputMap& inputs, const Point& point, const Item& item) {
  const std::size_t dimensions = model.bounds.size();
  item.check_length("x", point.x.size(), dimensions);
  if (!point.inputs.empty())
    item.check_length("inputs", point.inputs.size(), axes.size() - dimensions);
  if (dimensions + point.inputs.size() != round.pinned_axes) {
    item.refuse("all points of a round must give 'inputs', or none");
  }
  std::vector<double> values = point.x;
  values.insert(values.end(), point.inputs.begin(), point.inputs.end());
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    const std::string_view name = axis < dimensions ? "x" : "inputs";
    const std::size_t i = axis < dimensions ? axis : axis - dimensions;
    double& value = values[axis];
    if (!std::isfinite(value)) item.refuse("{}[{}] is {}, but must be finite", name, i, value);
    const dm_axis& placement = axes[axis].placement;
    const auto [least, most] =
        inputs.range_of(axis).value_or(Bounds{placement.least, placement.most});
    // Adding 0 turns -0 into 0.
    item.check_within(name, i, value,
                      {std::nextafter(least, -HUGE_VAL) + 0, std::nextafter(most, HUGE_VAL) + 0});
    value = std::clamp(value, least, most);
  }
  if (!point.inputs.empty()) inputs.undo(values);
  for (const double value : values) round.boxes.insert(round.boxes.end(), {value, 0});
  for (std::size_t axis = values.size(); axis < axes.size(); ++axis)
    round.boxes.insert(round.boxes.end(), {0, 1});
}

/// Each one's samples, or calls of a program, once they are known to fit in a round.
template <typename Request>
std::vector<std::uint64_t> sample_counts(const std::vector<Request>& requests,
                                         const Session& session, std::string_view kind) {
  const Shape& shape = session.shape();
  const std::uint64_t per_item = samples_per_item(session.model());
  if (requests.empty()) refuse_request("a round needs at least one {}", kind);
  if (requests.size() > most_per_round(shape)) {
    refuse_request("a round of {} is too large for this model; split it into rounds of at most {}",
                   requests.size(), most_per_round(shape));
  }
  std::vector<std::uint64_t> counts;
  std::uint64_t total = 0;
  for (const Request& request : requests) {
    const Item item{kind, counts.size()};
    if (request.samples == 0) item.refuse("it needs at least one sample");
    if (request.samples > limits::samples - total) {
      item.refuse("it takes the round past {:g} samples", static_cast<double>(limits::samples));
    }
    total += request.samples;
    counts.push_back((request.samples + per_item - 1) / per_item);
  }
  return counts;
}

/// Cuts each box's samples into as many strands as it can fill, of nearly equal length.
void add_strands(Session& session, Round& round, const std::vector<std::uint64_t>& counts) {
  const std::uint64_t replicates = std::clamp<std::uint64_t>(
      strands_of_a_crowded_round / counts.size(), fewest_box_replicates, most_replicates);
  for (std::size_t box = 0; box < counts.size(); ++box) {
    for (std::uint64_t i = 0; i < std::min(replicates, counts[box]); ++i) {
      round.strands.push_back({0, (counts[box] + replicates - 1 - i) / replicates, box});
    }
  }
  std::uint64_t address = session.fresh_addresses(round.samples());
  for (Strand& strand : round.strands) {
    strand.first_address = address;
    address += strand.samples;
  }
}

/// Each box's plain averages, from its strands.
std::vector<Outputs> averages(const Round& round, const RoundResult& result, Shape shape) {
  shape.slots = shape.outputs;
  std::vector<Outputs> found;
  for (std::size_t first = 0, end = 0; first < round.strands.size(); first = end) {
    while (end < round.strands.size() && round.strands[end].box == found.size()) ++end;
    Replicates replicates(shape, end - first);
    for (std::size_t i = first; i < end; ++i) {
      replicates.add(i - first, round.strands[i].samples, result.strands[i]);
    }
    found.push_back(replicates.findings().outputs);
  }
  return found;
}

std::vector<Outputs> single_samples(const std::vector<double>& values, std::size_t outputs) {
  std::vector<Outputs> found(values.size() / outputs);
  for (std::size_t i = 0; i < values.size(); ++i) {
    found[i / outputs].push_back({{values[i], std::nullopt}, values[i] == 0});
  }
  return found;
}

}  // namespace

std::size_t most_per_round(const Shape& shape) {
  constexpr std::size_t most = 1U << 16U;
  constexpr std::size_t most_numbers = 1U << 19U;
  return std::min(most, most_numbers / (shape.axes + shape.outputs));
}

std::vector<Outputs> evaluate_boxes(Session& session, const std::vector<Box>& boxes) {
  const std::vector<std::uint64_t> counts = sample_counts(boxes, session, "box");
  const std::vector<Axis> axes = axes_of(session.model());
  Round round;
  std::vector<Quad> volumes(boxes.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    volumes[i] = add_box(round, session.model(), axes, boxes[i], {"box", i});
  }
  add_strands(session, round, counts);
  std::vector<Outputs> found = averages(round, session.evaluate(round), session.shape());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    for (OutputEstimate& output : found[i]) {
      output.mean = static_cast<double>(output.mean * volumes[i]);
      if (output.error) output.error = static_cast<double>(*output.error * volumes[i]);
    }
  }
  return found;
}

std::vector<Outputs> evaluate_points(Session& session, const std::vector<Point>& points) {
  const std::vector<std::uint64_t> counts = sample_counts(points, session, "point");
  const Model& model = session.model();
  const std::vector<Axis> axes = axes_in_model_order(model);
  Round round{.pinned_axes = points.front().inputs.empty() ? model.bounds.size() : model.axes()};
  const InputMap inputs = points.front().inputs.empty() ? InputMap(Model()) : InputMap(model);
  for (std::size_t i = 0; i < points.size(); ++i) {
    add_point(round, model, axes, inputs, points[i], {"point", i});
  }
  add_strands(session, round, counts);
  round.wants_values = round.samples() == points.size();
  const RoundResult result = session.evaluate(round);
  return round.wants_values ? single_samples(result.values, model.outputs.size())
                            : averages(round, result, session.shape());
}

}  // namespace dicemill
