#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/report/placement.hpp"
#include "dicemill/run_file.hpp"

// As much of a run file as a report shows.

namespace dicemill::report {

struct PointData {
  /// Only a plotted point keeps all its outputs, and its bins.
  Result result;
  /// If not, `result` is as of the last round that is stored, and has no status.
  bool has_ended = false;
  /// For each featured name.
  std::vector<Estimate> featured;
  /// For each featured name, if the point is plotted.
  std::vector<std::vector<RoundEstimate>> history;
};

struct RunData {
  Job job;
  std::map<std::string, std::string> sources;
  std::string created;
  /// On the run's clock; 0 if no device's time is stored.
  double seconds = 0;
  bool is_live = false;
  /// Some rounds were chosen by the methods of another release.
  bool has_other_methods = false;
  /// The few outputs and derived values that get plots: targets first.
  std::vector<std::string> featured;
  std::vector<PointData> points;
  /// The few points that get plots.
  std::vector<std::size_t> plotted;
  /// Of the first plotted point.
  Placement placement;
  Samples samples;
  /// Every budget that a round was chosen under, rising.
  std::vector<std::uint64_t> budgets;
};

RunData read_run(const RunReader& reader);

/// "albedo = 0.5, depth = 2".
std::string label_of(const std::vector<Parameter>& parameters);

}  // namespace dicemill::report
