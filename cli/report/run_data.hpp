#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/report/placement.hpp"
#include "dicemill/result.hpp"
#include "sampler/store/stored_job.hpp"

// As much of a run file as a report shows.

namespace dicemill::report {

/// An estimate on the way.
struct Stage {
  double samples = 0;
  double seconds = 0;
  Estimate estimate;
};

struct PointData {
  /// Only a plotted point keeps all its outputs, and its bins.
  Result result;
  /// If not, `result` is as of the last round that is stored, and has no status.
  bool has_ended = false;
  /// For each featured name.
  std::vector<Estimate> featured;
  /// For each featured name, if the point is plotted.
  std::vector<std::vector<Stage>> history;
};

struct RunData {
  Job job;
  SourceFiles sources;
  std::string created;
  bool is_live = false;
  /// Some rounds were chosen by the methods of another release.
  bool has_other_methods = false;
  /// The few outputs and derived values that get plots: targets first.
  std::vector<std::string> featured;
  std::vector<PointData> points;
  /// The few points that get plots.
  std::vector<std::size_t> plotted;
  /// Of the first of those.
  Placement placement;
  /// Every budget that a round was chosen under, rising.
  std::vector<std::uint64_t> budgets;
};

/// Throws an InputError if it is missing, no run file, or damaged. The run may still be going.
RunData read_run(const fs::path& path);

/// "albedo = 0.5, depth = 2".
std::string label_of(const std::vector<Parameter>& parameters);

}  // namespace dicemill::report
