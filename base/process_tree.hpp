#pragma once

#include <sys/types.h>

#include <vector>

namespace dicemill {

/// This process, then all that descend from it, parents before their children. Those that have
/// ended and were not yet waited for are among them.
std::vector<pid_t> process_tree(pid_t root);

}  // namespace dicemill
