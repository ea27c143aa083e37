#include "common/base/os/process_tree.hpp"

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "common/base/os/files.hpp"

namespace dicemill {
namespace {

// 0 for a process without one, and -1 for one that is gone.
pid_t parent_process(pid_t task) {
  const auto status = process_status(task);
  return status ? status->parent : -1;
}

}  // namespace

std::optional<ProcessStatus> process_status(pid_t task) {
  // A process chooses its own name, which may hold brackets and line ends.
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(task) + "/stat"), stat, '\0');
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  char state = 0;
  ProcessStatus status;
  if (!(fields >> state >> status.parent >> status.group) || state == 'X') return std::nullopt;
  status.is_zombie = state == 'Z';
  return status;
}

std::vector<pid_t> ProcessTree::descendants() {
  std::multimap<pid_t, pid_t> children;
  std::set<pid_t> strangers;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const pid_t process = std::atoi(entry.path().filename().c_str());
    if (process <= 0 || process == root_) continue;
    const pid_t parent = strangers_.contains(process) ? 0 : parent_process(process);
    if (parent == 0 || strangers.contains(parent)) {
      strangers.insert(process);
    } else {
      children.emplace(parent, process);
    }
  }
  std::vector<pid_t> tree = {root_};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (auto child = children.extract(tree[i])) tree.push_back(child.mapped());
  }
  strangers_ = std::move(strangers);
  return {tree.begin() + 1, tree.end()};
}

std::vector<pid_t> process_tree(pid_t root) {
  std::vector<pid_t> tree = ProcessTree(root).descendants();
  tree.insert(tree.begin(), root);
  return tree;
}

bool descends_from(pid_t task, pid_t ancestor) {
  while (task > 0) {
    task = parent_process(task);
    if (task == ancestor) return true;
  }
  return false;
}

}  // namespace dicemill
