#include "sampler/rounds/fault_message.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include "kernels/compiled_model.hpp"
#include "kernels/host_model.hpp"
#include "kernels/pick_freeze.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_coordinates = 32;

std::string describe_output(const Model& model, const dm_fault& cause, const std::string& sample) {
  const auto which = static_cast<std::size_t>(cause.which);
  if (which >= model.outputs.size()) {
    const std::vector<Column> columns = Layout(model).columns;
    return fmt::format(
        "output '{}' is too large for its statistics in {}; look for a division by "
        "almost zero, or ask for those of its logarithm",
        model.outputs.at(columns.at(which - model.outputs.size()).source), sample);
  }
  const std::string& name = model.outputs[which];
  if (std::isnan(cause.first)) {
    return fmt::format(
        "output '{}' is NaN in {}; look for 0/0, inf*0, the log or root of a negative number, or a "
        "local that was never set",
        name, sample);
  }
  if (std::isinf(cause.first)) {
    return fmt::format("output '{}' is infinite in {}; look for an overflow or a division by zero",
                       name, sample);
  }
  return fmt::format(
      "output '{}' is {} in {}, which is infinite once weighted by the volume there; scale it "
      "down, "
      "or narrow the bounds",
      name, cause.first, sample);
}

std::string describe_crash(int signal, const std::string& sample) {
  const char* advice = "look for an index out of range, or locals beyond the 8 MiB of stack";
  if (signal == SIGFPE) advice = "look for a whole number divided by zero";
  if (signal == SIGILL || signal == SIGTRAP) advice = "look for an assert that fails";
  return fmt::format("the model crashed ({}) in {}; {}", strsignal(signal), sample, advice);
}

}  // namespace

std::string describe_sample(const Model& model, const Round& round, std::uint64_t item) {
  if (!round.sensitivity_units.empty())
    return describe_sample(model, call_of_item(round, model.axes(), item), 0);
  HostModel host(model);
  host.set_round(round);
  const ModelPoints points = host.points_in({item, item + 1});
  const std::vector<double>& point = points.coordinates;
  const std::uint64_t address = points.pieces.front().first_address;

  std::vector<std::string> parts;
  const std::size_t dimensions = model.bounds.size();
  if (dimensions > 0) {
    const std::span shown(point.data(), std::min(dimensions, most_coordinates));
    parts.push_back(fmt::format("x = ({}{})", fmt::join(shown, ", "),
                                shown.size() < dimensions ? ", ..." : ""));
  }
  const std::vector<std::string> names = axis_names(model);
  for (std::size_t i = dimensions; i < std::min(names.size(), dimensions + most_coordinates); ++i) {
    parts.push_back(fmt::format("{} = {}", names[i], point[i]));
  }
  if (parts.empty()) return fmt::format("the sample with seed {}, address {}", round.seed, address);
  return fmt::format("the sample at {} (seed {}, address {})", fmt::join(parts, ", "), round.seed,
                     address);
}

std::string describe_fault(const Model& model, const CompiledModel* compiled, const Round& round,
                           const Fault& fault) {
  const std::string sample = describe_sample(model, round, fault.item);
  const dm_fault& cause = fault.cause;
  const auto which = static_cast<std::size_t>(cause.which);
  switch (cause.kind) {
    case DM_BAD_OUTPUT:
      return describe_output(model, cause, sample);
    case DM_BAD_TALLY: {
      const auto firsts = Layout(model).first_slots;
      const auto after = std::upper_bound(firsts.begin(), firsts.end(), which) - firsts.begin();
      return fmt::format(
          "histogram '{}' was given a NaN position, or a NaN or infinite weight, in {}",
          model.histograms.at(static_cast<std::size_t>(after - 1)).name, sample);
    }
    case DM_BAD_INDEX: {
      const Table& table = model.tables.at(which);
      if (table.depth > 0) {
        return fmt::format(
            "table '{}' was read out of range, with {} as the first index, in {}; its lengths are "
            "{}, {} and {}, and indices count from 0",
            table.name, cause.first, sample, table.rows(), table.columns / table.depth,
            table.depth);
      }
      return fmt::format(
          "table '{}' was read at row {}, column {}, which is out of range, in {}; its rows are 0 "
          "to {} and its columns 0 to {}",
          table.name, cause.first, cause.second, sample, table.rows() - 1, table.columns - 1);
    }
    case DM_FAILED: {
      const std::string text = compiled == nullptr ? "" : compiled->failure(cause.which);
      return fmt::format("{}, in {}", text.empty() ? "the model failed" : text, sample);
    }
    case DM_CRASH:
      return describe_crash(cause.which, sample);
    default:
      return fmt::format(
          "the model outlasted its timeout of {:g} s in {}; look for a loop that never ends, or "
          "raise `timeout` under [model]",
          model.timeout_seconds, sample);
  }
}

}  // namespace dicemill
