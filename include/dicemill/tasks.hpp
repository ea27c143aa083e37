#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/channels.hpp"
#include "dicemill/program.hpp"

// Any tasks, as bytes, for a program that serves them. docs/guide/tasks.md is the manual.

namespace dicemill {

struct FarmAccess;

/// A program that answers tasks, as serve.h helps it to.
struct TaskProgram {
  /// It may hold {threads}, {platform} and {device}. Without {threads}, a copy runs on each core.
  std::vector<std::string> command;
  /// Files and folders to ship, relative to `folder`.
  std::vector<std::string> files = {};
  /// A device kind, or workers' tags. With no kind, it runs on CPUs.
  std::vector<std::string> needs = {};
  std::filesystem::path folder = ".";
};

struct TaskOptions {
  /// The job's, for `dicemill status`, `tune` and `cancel`.
  std::string name = "tasks";
  /// How often a task that fails is tried again.
  std::uint64_t retries = 1;
  /// For one task. Paused time does not count.
  double timeout_seconds = 3600;
  Channels channels = {};

  /// A submit token or @FILE. Unset: DICEMILL_FARM. If that is empty, a private farm is started.
  std::optional<std::string> farm = {};
  /// For a private farm: its threads (0: all), and "cpu" or "opencl" (empty: the CPU and each GPU).
  unsigned threads = 0;
  std::string device = {};

  /// Gets notes, such as why the job waits. Unset: they go to standard error.
  std::function<void(const std::string&)> tell = {};
};

struct TaskResult {
  /// What `submit` returned, and the task's place in that batch.
  std::uint64_t batch = 0;
  std::uint64_t index = 0;
  std::string bytes;
  /// Not empty if it failed on every try: the host, the command and the end of its standard error.
  std::string failure;
  std::string worker;
};

/// One job of tasks. Each task yields one result, but may be run more than once. One thread at a
/// time may use it. Errors are std::runtime_errors.
class TaskFarm {
 public:
  /// `dicemill` is what a private farm is started from.
  explicit TaskFarm(const TaskProgram& program, const TaskOptions& options = {},
                    const std::filesystem::path& dicemill = DICEMILL_INSTALLED_PROGRAM);
  TaskFarm(const TaskFarm&) = delete;
  TaskFarm& operator=(const TaskFarm&) = delete;
  /// Cancels what is left.
  ~TaskFarm();

  /// Returns the batch's number at once; they count from 0. Older batches are served first.
  std::uint64_t submit(std::vector<std::string> tasks);
  /// The next result of any batch. Nothing at the timeout, or at once if none is pending. Also
  /// nothing once the descriptor `wake` is readable, with which another thread can end the wait.
  std::optional<TaskResult> next(
      std::chrono::milliseconds timeout = std::chrono::milliseconds::max(), int wake = -1);
  /// How many of the tasks the farm's present workers can run at once. This asks the broker.
  std::uint64_t slots();
  /// The tasks whose results have not been taken.
  [[nodiscard]] std::uint64_t pending() const;

  /// Stops the tasks of one batch, or of all, and drops their results.
  void cancel(std::uint64_t batch);
  void cancel();

  /// Replaces the hints from code, at any time.
  void hint(const Channels& channels);

 private:
  friend class Farm;
  class Job;
  TaskFarm(std::shared_ptr<FarmAccess> access, const TaskProgram& program,
           const TaskOptions& options);

  std::unique_ptr<Job> job_;
};

}  // namespace dicemill
