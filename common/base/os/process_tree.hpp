#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <vector>

namespace dicemill {

struct ProcessStatus {
  /// 0 for a process without one.
  pid_t parent = 0;
  pid_t group = 0;
  /// It has ended, and was not yet waited for.
  bool is_zombie = false;
};

/// Of a process or a thread; nothing once it is gone.
std::optional<ProcessStatus> process_status(pid_t task);

/// The processes that descend from one. Asking again is cheap: it remembers those that do not.
class ProcessTree {
 public:
  explicit ProcessTree(pid_t root) : root_(root) {}

  /// Parents come before their children. Those that have ended, and were not yet waited for, count.
  std::vector<pid_t> descendants();

 private:
  pid_t root_;
  std::set<pid_t> strangers_;
};

/// This process, then its descendants.
std::vector<pid_t> process_tree(pid_t root);

/// `task` is a process or a thread. Nothing descends from itself.
bool descends_from(pid_t task, pid_t ancestor);

}  // namespace dicemill
