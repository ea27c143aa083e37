#include "worker/sandbox/command_list.hpp"

#include <algorithm>
#include <csignal>
#include <map>

#include "common/base/os/process_tree.hpp"

namespace dicemill {

bool ListedCommand::blame(const std::string& cause) const {
  if (row == nullptr) return true;
  if (!row->is_taken || row->leader != group) return false;
  row->why_killed.set(cause);
  row->killed = group;
  return true;
}

void ListedCommand::kill() const {
  // Only a signal to the group reaches those that have been forked since they were listed.
  const auto is_in_group = [this](pid_t process) { return getpgid(process) == group; };
  if (group > 1 && std::any_of(processes.begin(), processes.end(), is_in_group)) {
    ::kill(-group, SIGKILL);
  }
  for (const pid_t process : processes) ::kill(process, SIGKILL);
}

std::vector<ListedCommand> list_commands(const std::vector<pid_t>& processes, pid_t executor) {
  std::vector<ListedCommand> commands;
  // Maps a process, or a process group, to the index of its command.
  std::map<pid_t, std::size_t> index_of;
  for (CommandTable::Row& row : CommandTable::instance().rows()) {
    if (!row.is_taken) continue;
    commands.push_back({&row, row.leader, row.copy, row.began});
    if (commands.back().group > 0) index_of[commands.back().group] = commands.size() - 1;
  }
  for (const pid_t process : processes) {
    const auto status = process_status(process);
    // What is still in the executor's group shares its memory, and is about to become a command.
    if (!status || status->group == executor || process == executor) continue;
    auto known = index_of.find(status->parent);
    if (known == index_of.end()) known = index_of.find(status->group);
    if (known == index_of.end()) {
      known = index_of.emplace(status->group, commands.size()).first;
      commands.push_back({.group = status->group});
    }
    index_of[process] = known->second;
    commands[known->second].processes.push_back(process);
  }
  return commands;
}

}  // namespace dicemill
