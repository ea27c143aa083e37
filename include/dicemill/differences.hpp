#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "dicemill/result.hpp"

// Differences between the points of a sweep. The points share their draws, so a difference is often
// far more precise than either point.

namespace dicemill {

/// How one estimate changes from a point to another.
struct Change {
  std::string name;
  Estimate difference;
  /// The difference over the parameter's step.
  Estimate slope;
};

/// Two points that have neighbouring values of one swept parameter, and agree in the others.
struct SweepStep {
  /// An index into the job's `sweep`, and into each point's `parameters`.
  std::size_t parameter = 0;
  /// Indices into the result's `points`.
  std::size_t from = 0;
  std::size_t to = 0;
  /// For each estimate that both points have.
  std::vector<Change> changes;
};

/// For each swept parameter in turn, all its steps, in the order of the points.
std::vector<SweepStep> differences_of(const JobResult& all);

/// The estimate at `to` minus that at `from`, which are any two points of one sweep. Its mean is
/// NaN if either has no estimate of this name.
Estimate difference_between(const Result& from, const Result& to, const std::string& name);

/// For people, to follow `write_table`.
void write_differences_table(std::ostream& out, const JobResult& all);

/// For spreadsheets: a header, and a row for each step.
void write_differences_csv(std::ostream& out, const JobResult& all);

}  // namespace dicemill
