#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/job.hpp"
#include "dicemill/map.hpp"
#include "dicemill/program.hpp"
#include "dicemill/progress.hpp"
#include "dicemill/result.hpp"
#include "dicemill/samples.hpp"
#include "dicemill/submitted.hpp"
#include "dicemill/tasks.hpp"

namespace dicemill {

struct FarmOptions {
  /// A submit token or @FILE. Unset: DICEMILL_FARM. If that is empty, this machine does the work.
  std::optional<std::string> farm = {};
  /// For this machine: its threads (0: all), "cpu" or "opencl" (empty: the CPU and each GPU), and
  /// the highest level of instructions to use, such as "x86-64-v3".
  unsigned threads = 0;
  std::string device = {};
  std::string cpu_level = {};
  /// Gets notes, such as why a job waits, on that job's thread. Unset: they go to standard error.
  std::function<void(const std::string&)> tell = {};
  std::filesystem::path program = DICEMILL_INSTALLED_PROGRAM;
  /// Readies the folder of a job whose function runs as Python, for this machine or for a farm.
  /// What it returns is kept while the job runs. Unset: a Python process is started to do that.
  std::function<std::shared_ptr<void>(const std::filesystem::path&, bool is_remote)> ready_python =
      {};
};

class JobRunner;

/// A session with a farm, or with this machine. It keeps the models of its latest jobs compiled and
/// loaded, so a job that differs from one of those in its parameters, seed or goal starts at once.
///
/// Any number of threads may call it at the same time, but no process forked from this one. Errors
/// are std::runtime_errors whose messages are for the user.
class Farm {
 public:
  explicit Farm(const FarmOptions& options = {});
  Farm(const Farm&) = delete;
  Farm& operator=(const Farm&) = delete;
  ~Farm();

  /// Runs a job to its end.
  JobResult run(Job job, const RunControl& control = {});

  /// Goes on with a stored run. `changes` may tighten its targets, enlarge its budget, and set a
  /// time limit for this call.
  JobResult resume(const std::filesystem::path& run_file, const Goal& changes = {},
                   const RunControl& control = {});

  /// Checks a job, and hands it to the farm's sampler service. Returns the job's id once the
  /// service has stored it safely, with all its files.
  std::string submit(Job job, const SubmitOptions& options = {});
  /// The submitted jobs, the oldest first: everybody's, or only one's own. Any token will do.
  std::vector<SubmittedJob> jobs(bool only_mine = false);
  /// Saves a submitted job's run file, and returns its result. If the job has failed, this throws
  /// its error.
  JobResult fetch(const std::string& id, const FetchOptions& options = {});
  /// Ends a submitted job by its id, or any job by its name or number in `dicemill status`.
  void cancel(const std::string& job);

  /// Makes a stored run's samples again, and hands them to `take` a part at a time.
  void samples(const std::filesystem::path& run_file, const SampleRequest& request,
               const std::function<void(const Samples&)>& take);
  /// The same for a run that has ended, also if it has no run file.
  void samples(const JobResult& run, const SampleRequest& request,
               const std::function<void(const Samples&)>& take);

  /// Runs a command for each line of input, and passes on what each prints, in input order.
  MapTotals map(const MapJob& job);

  /// Opens a job of tasks here. The options must name no farm or device of their own.
  TaskFarm tasks(const TaskProgram& program, const TaskOptions& options = {});

 private:
  void refuse_forked_process() const;

  int process_;
  std::shared_ptr<FarmAccess> access_;
  std::unique_ptr<JobRunner> runner_;
};

}  // namespace dicemill
