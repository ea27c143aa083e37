#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "worker/executor/executor_settings.hpp"
#include "worker/sandbox/command_list.hpp"

namespace dicemill {

/// Why what passed the bound on scratch files was ended, and how to raise that.
std::string scratch_complaint(std::uint64_t used, std::uint64_t bound);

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

  /// `use` measures a command, and `cause` takes that measure.
  void kill_largest(const std::vector<pid_t>& processes, std::uint64_t bound, const auto& use,
                    const auto& cause);

  const ExecutorSetup& setup_;
  pid_t executor_;
  fs::path scratch_;
  /// As in the CommandTable.
  fs::path job_folder_;
  /// They take a while to go, and meanwhile no other command must die for what they hold.
  std::set<pid_t> killed_;
};

}  // namespace dicemill
