#include "worker/owner/processes.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <sstream>

#include "common/base/os/process_tree.hpp"
#include "worker/owner/system_files.hpp"

namespace dicemill {
namespace {

// As proc(5) numbers them.
constexpr int state_field = 3;
constexpr int children_time_field = 16;
constexpr int start_time_field = 22;

fs::path proc_folder(pid_t process) { return "/proc/" + std::to_string(process); }

std::istringstream stat_from(const fs::path& folder, int field) {
  const std::string stat = peek(folder / "stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));  // the name may hold anything
  std::string skipped;
  for (int next = state_field; next < field; ++next) fields >> skipped;
  return fields;
}

pid_t id_in(const fs::path& folder) {
  return static_cast<pid_t>(std::strtol(folder.filename().c_str(), nullptr, 10));
}

// Empty for any other program.
std::string dicemill_command(pid_t process) {
  // The name first: reading the arguments of a process that is stuck can take long.
  if (!peek(proc_folder(process) / "comm").starts_with("dicemill")) return "";
  std::istringstream arguments(peek(proc_folder(process) / "cmdline"));
  std::string command;
  std::getline(std::getline(arguments, command, '\0'), command, '\0');
  return command;
}

}  // namespace

Processes family_of(pid_t process) {
  Processes family = {process};
  // A kernel may be built without these lists; then all processes have to be read.
  static const bool has_lists = access("/proc/thread-self/children", R_OK) == 0;
  if (!has_lists) {
    const Processes descendants = ProcessTree(process).descendants();
    family.insert(family.end(), descendants.begin(), descendants.end());
    return family;
  }
  for (std::size_t i = 0; i < family.size(); ++i) {
    for (const fs::path& thread : peek_folder(proc_folder(family[i]) / "task")) {
      std::istringstream children(peek(thread / "children"));
      for (pid_t child = 0; children >> child;) family.push_back(child);
    }
  }
  return family;
}

std::optional<double> cpu_seconds(pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0) return {};
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

double total_cpu_seconds(const Processes& processes) {
  double total = 0;
  for (const pid_t process : processes) {
    double user = 0;
    double system = 0;
    stat_from(proc_folder(process), children_time_field) >> user >> system;
    total += cpu_seconds(process).value_or(0) +
             (user + system) / static_cast<double>(sysconf(_SC_CLK_TCK));
  }
  return total;
}

bool any_runnable(const Processes& processes) {
  for (const pid_t process : processes) {
    for (const fs::path& thread : peek_folder(proc_folder(process) / "task")) {
      char state = 0;
      stat_from(thread, state_field) >> state;
      if (state == 'R') return true;
    }
  }
  return false;
}

void confine_to(const Processes& processes, const Cpus& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(static_cast<std::size_t>(cpu), &set);
  for (const pid_t process : processes) {
    for (const fs::path& thread : peek_folder(proc_folder(process) / "task")) {
      sched_setaffinity(id_in(thread), sizeof set, &set);
    }
  }
}

std::uint32_t process_mark(pid_t process) {
  // NSpid lists its id in each namespace, ending with its own.
  const std::string status = peek(proc_folder(process) / "status");
  auto own_id = static_cast<std::uint32_t>(process);
  if (const std::size_t at = status.find("\nNSpid:"); at != std::string::npos) {
    std::istringstream ids(status.substr(status.find(':', at) + 1));
    for (std::uint32_t id = 0; ids >> id;) own_id = id;
  }
  std::uint64_t started = 0;
  stat_from(proc_folder(process), start_time_field) >> started;
  return own_id * 0x9e3779b1U + static_cast<std::uint32_t>(started);
}

std::vector<FarmProcess> find_farm_processes() {
  std::vector<FarmProcess> found;
  for (const fs::path& folder : peek_folder("/proc")) {
    const pid_t id = id_in(folder);
    if (id == 0) continue;
    const std::string command = dicemill_command(id);
    for (const char* known : {"worker", "broker", "run", "integrate", "resume", "map", "sampler"}) {
      if (command == known) found.push_back({id, command == "worker"});
    }
  }
  return found;
}

Processes farm_family_of(pid_t process) {
  Processes family = family_of(process);
  const bool is_private = std::any_of(family.begin() + 1, family.end(), [](pid_t descendant) {
    return dicemill_command(descendant) == "private-worker";
  });
  if (is_private) family.resize(1);
  return family;
}

}  // namespace dicemill
