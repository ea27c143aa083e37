#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "programs/process/command_table.hpp"

namespace dicemill {

/// One of an executor's commands, as the supervisor process found it a moment ago.
struct ListedCommand {
  /// Tells the executor why the command fails. False if it is over already.
  [[nodiscard]] bool blame(const std::string& cause) const;
  void kill() const;

  /// Null for a process group that a command has left behind.
  CommandTable::Row* row = nullptr;
  pid_t group = 0;
  unsigned copy = 0;
  std::chrono::system_clock::time_point began;
  /// Includes processes that have left its group, as long as their parents link them to it.
  std::vector<pid_t> processes;
};

/// `processes` are the supervisor's descendants, parents first. The executor is in no command.
std::vector<ListedCommand> list_commands(const std::vector<pid_t>& processes, pid_t executor);

}  // namespace dicemill
