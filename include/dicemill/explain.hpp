#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dicemill {

struct Job;

/// How a CPU runs a model. Every way gives the same bits.
struct Explanation {
  enum class Way {
    /// It has no loop that cannot be unrolled, and vector instructions compute all of it.
    vectorised,
    /// Many samples go through its loops side by side, wherever a worker finds that quicker.
    across_lanes,
    one_at_a_time,
  };

  std::string cpu_level;
  Way way = Way::one_at_a_time;
  /// What keeps it from running across lanes, or slows it there, as "FILE:LINE: what it does".
  std::vector<std::string> notes = {};
  /// Samples a second on one thread, with uniform points. Nothing if a sample failed or was slow.
  std::optional<double> rate_without_lanes = {}, rate_with_lanes = {};
};

/// Compiles the job's model for this machine's CPU, or for a lower level of it such as "x86-64-v3",
/// and times it for about half a second.
Explanation explain(Job job, const std::string& cpu_level = {});

}  // namespace dicemill
