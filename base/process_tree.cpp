#include "base/process_tree.hpp"

#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "base/files.hpp"

namespace dicemill {

std::vector<pid_t> process_tree(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    // A process chooses its own name, which may hold brackets and line ends.
    std::string stat;
    std::getline(std::ifstream(entry.path() / "stat"), stat, '\0');
    char state = 0;
    pid_t parent = 0;
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
    children.emplace(parent, std::stoi(name));
  }
  std::vector<pid_t> tree = {root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (auto child = children.extract(tree[i])) tree.push_back(child.mapped());
  }
  return tree;
}

}  // namespace dicemill
