#include "programs/solver_arguments.hpp"

#include <fmt/ranges.h>

#include "programs/runners/call_runner.hpp"

namespace dicemill {

SolverArguments point_placeholders(const Model& model) {
  SolverArguments all;
  std::size_t axis = model.bounds.size();
  for (const Input& input : model.inputs)
    all[input.name] = {std::exchange(axis, axis + input.axes()), input.axes()};
  if (!model.bounds.empty()) all.try_emplace("x", 0, model.bounds.size());
  const std::vector<std::string> names = axis_names(model);
  for (axis = 0; axis < names.size(); ++axis) all[names[axis]] = {axis, 1};
  return all;
}

SolverArguments solver_arguments(const Model& model) {
  SolverArguments all = point_placeholders(model);
  const std::size_t axes = model.axes();
  for (std::size_t i = 0; i < model.parameters.size(); ++i)
    all[model.parameters[i].name] = {axes + i, 1};
  all["seed"] = {};
  const std::set<std::string> used = placeholders_in(model.programs.front().command);
  std::erase_if(all, [&](const auto& entry) { return !used.contains(entry.first); });
  return all;
}

PlaceholderValues values_of_call(const SolverArguments& arguments, const HostModel& model,
                                 const ModelPoints& points, std::size_t sample) {
  const std::size_t axes = model.shape().axes;
  PlaceholderValues values;
  for (const auto& [name, place] : arguments) {
    const auto [first, count] = place;
    const double* numbers = first < axes ? &points.coordinates[sample * axes + first]
                                         : &model.round().parameters.at(first - axes);
    values[name] = count == 0 ? fmt::to_string(points.seeds[sample] % most_program_calls + 1)
                              : fmt::format("{}", fmt::join(numbers, numbers + count, ","));
  }
  return values;
}

std::string key_of_call(const PlaceholderValues& values) {
  std::string key;
  for (const auto& [name, value] : values)
    key += fmt::format("{}{}={}", key.empty() ? "" : " ", name, value);
  return key;
}

}  // namespace dicemill
