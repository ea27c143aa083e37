#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

namespace dicemill {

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
