#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/program.hpp"
#include "dicemill/sampler.hpp"

// One job with a sampler of your own, in one call. A Farm does all this and more.

namespace dicemill {

struct RunOptions {
  /// These beat the job's own, as the command's flags do.
  std::optional<double> rel_error = {};
  std::optional<double> abs_error = {};
  std::optional<std::uint64_t> samples = {};
  std::optional<double> time_limit_seconds = {};
  /// For a new run: changes to the job, each TABLE.KEY=VALUE, and where to keep the run, if at all.
  std::vector<std::string> set = {};
  std::filesystem::path run_file = {};

  /// A submit token or @FILE. Unset: DICEMILL_FARM. If that is empty, a private farm is started.
  std::optional<std::string> farm = {};
  /// For a private farm: its threads (0: all), and "cpu" or "opencl" (empty: the CPU and each GPU).
  unsigned threads = 0;
  std::string device = {};

  /// Called often. Returning false interrupts the run.
  std::function<bool()> keep_going = [] { return true; };
};

/// What a job, or one point of its sweep, came to.
struct Answer {
  /// As `--json` has it: "converged", "completed", ...
  std::string status;
  std::uint64_t samples = 0;
  /// The values that the sweep gave to this point.
  std::vector<Parameter> parameters;
  /// The sampler's last findings and the derived values. Empty if it reported none.
  std::map<std::string, Estimate> estimates;
  std::vector<std::string> warnings;
};

struct JobResult;

/// How a run ended.
class Summary {
 public:
  explicit Summary(std::shared_ptr<const JobResult> result);

  /// One for each point of the sweep, or just one.
  [[nodiscard]] std::vector<Answer> answers() const;
  /// What the `dicemill` command would exit with.
  [[nodiscard]] int exit_status() const;

  /// The command's table; its warnings go to standard error.
  void print(std::ostream& out) const;
  void print_json(std::ostream& out) const;

 private:
  std::shared_ptr<const JobResult> result_;
};

// Both throw a std::runtime_error whose message is for the user, or whatever the sampler throws.
// Notes go to standard error. `program` is the `dicemill` that a private farm is started from.

/// Runs a job file with this sampler in place of the job's own.
Summary run(const std::filesystem::path& job_file, Sampler& sampler, const RunOptions& options = {},
            const std::filesystem::path& program = DICEMILL_INSTALLED_PROGRAM);

/// Replays a stored run to the sampler that made it, and goes on from there.
Summary resume(const std::filesystem::path& run_file, Sampler& sampler,
               const RunOptions& options = {},
               const std::filesystem::path& program = DICEMILL_INSTALLED_PROGRAM);

}  // namespace dicemill
