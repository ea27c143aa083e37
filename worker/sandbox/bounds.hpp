#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "worker/executor/executor_settings.hpp"
#include "worker/sandbox/command_list.hpp"

namespace dicemill {

/// The message for a process that was ended for using too much scratch space. It says how to raise
/// the bound.
std::string scratch_limit_message(std::uint64_t used, const ExecutorSetup& setup);

/// Keeps an executor, with all that it starts, within its bounds on processes, memory and files.
class ExecutorBounds {
 public:
  ExecutorBounds(const ExecutorSetup& setup, pid_t executor, fs::path scratch)
      : setup_(setup), executor_(executor), scratch_(std::move(scratch)) {}

  /// Where commands run side by side, it kills those that use the most, until the rest fit.
  /// Otherwise it returns which bound was passed, and the whole executor has to end.
  std::optional<std::string> enforce(std::vector<pid_t> processes);

 private:
  std::optional<std::string> bound_processes(const std::vector<pid_t>& processes);
  std::optional<std::string> bound_memory(std::vector<pid_t> processes);
  std::optional<std::string> bound_scratch(const std::vector<pid_t>& processes);

  /// `use` measures a command, and `cause` turns that number into the reason why it was killed.
  void kill_largest(const std::vector<pid_t>& processes, std::uint64_t bound, const auto& use,
                    const auto& cause);

  const ExecutorSetup& setup_;
  pid_t executor_;
  fs::path scratch_;
  /// As in the CommandTable.
  fs::path job_folder_;
  /// Killed processes take a while to exit. Until then, their use must not get another command
  /// killed.
  std::set<pid_t> killed_;
};

}  // namespace dicemill
