#pragma once

#include <string>
#include <vector>

namespace dicemill {

struct TimedRun {
  /// Of the first output.
  double mean = 0;
  bool has_converged = false;
  double samples = 0;
  /// From starting the command to its exit.
  double seconds = 0;
  /// The peak resident size of the largest of its processes, the compiler aside.
  double peak_megabytes = 0;
};

/// Runs the `dicemill` beside this program in a temporary folder.
TimedRun timed_run(std::vector<std::string> arguments);

}  // namespace dicemill
