#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// Jobs that the farm's sampler service keeps going, so that the program that submits one may end.

namespace dicemill {

struct SubmitOptions {
  /// For a job with a sampler command: more files and folders that it needs, in the job's folder.
  /// Those that the command names go along anyway.
  std::vector<std::string> files = {};
  /// For a solver: an earlier run file, whose calls are not made again.
  std::filesystem::path reuse = {};
  /// Called often. Returning false ends the call with an error.
  std::function<bool()> keep_going = {};
};

struct SubmittedJob {
  struct Figure {
    std::string name;
    double value = 0;
    double error = 0;
  };

  std::string id;
  std::string name;
  /// Who submitted it.
  std::string person;
  /// "waiting", "running", "finished", "failed" or "cancelled".
  std::string state;
  /// Why it waits, how long it has run with no result, or the first line of why it failed.
  std::string reason;
  /// How a finished run ended, such as "converged".
  std::string status;
  /// In seconds since 1970.
  double submitted = 0;
  bool is_fetched = false;
  /// The first estimate as text, and the first few as numbers. Both are empty until there is one.
  std::string summary;
  std::vector<Figure> estimates;
  std::optional<double> seconds_left;

  [[nodiscard]] bool has_ended() const { return state != "waiting" && state != "running"; }
};

struct FetchOptions {
  /// Waits for the job's end. Otherwise a job that has not ended is an error.
  bool wait = false;
  /// Where to save the run file, which must not exist yet. Empty: the first free one of
  /// NAME-1.run, NAME-2.run, ...
  std::filesystem::path run_file = {};
  /// Called a few times a second while it waits.
  std::function<void(const SubmittedJob&)> on_progress = {};
  /// Called often. Returning false ends the call with an error, and the job goes on.
  std::function<bool()> keep_going = {};
};

/// In one line: its state, why it waits, and its estimate so far.
std::string describe(const SubmittedJob& job);

}  // namespace dicemill
