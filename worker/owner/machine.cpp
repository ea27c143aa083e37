#include "worker/owner/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <sstream>

#include "worker/owner/system_files.hpp"

namespace dicemill {
namespace {

// Our cgroups, v1 and v2, and all their ancestors. Inside a container, its own cgroup is the root.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::istringstream lines(peek(root / "proc/self/cgroup"));
  for (std::string id, names, path; std::getline(lines, id, ':') &&
                                    std::getline(lines, names, ':') && std::getline(lines, path);) {
    if (!names.empty() && (',' + names + ',').find(',' + controller + ',') == std::string::npos) {
      continue;
    }
    folders.push_back(root / "sys/fs/cgroup" / (names.empty() ? "" : controller));
    for (const fs::path& part : fs::path(path).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

bool is_nearly_full(double available, double total) {
  return available < std::min(total / 10, double{1U << 30U});
}

bool group_is_nearly_full(const fs::path& group, double machine_total) {
  auto limit = peek_number(group / "memory.max");
  const bool is_first_version = !limit;
  if (is_first_version) limit = peek_number(group / "memory.limit_in_bytes");
  if (!limit || *limit >= machine_total) return false;
  const auto used =
      peek_number(group / (is_first_version ? "memory.usage_in_bytes" : "memory.current"));
  // Cached files count as used, but are dropped on demand.
  const std::string facts = peek(group / "memory.stat");
  const std::string prefix = is_first_version ? "total_" : "";
  const double cached = number_after(facts, prefix + "inactive_file ").value_or(0) +
                        number_after(facts, prefix + "active_file ").value_or(0);
  return used && is_nearly_full(*limit - *used + cached, *limit);
}

Duration read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Cpus allowed_cpus(int process) {
  cpu_set_t allowed;
  Cpus cpus;
  if (sched_getaffinity(process, sizeof allowed, &allowed) != 0) return cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::vector<Cpus> physical_cores(const Cpus& cpus, const fs::path& root) {
  std::map<double, Cpus> by_first_sibling;
  for (const int cpu : cpus) {
    const fs::path folder = root / "sys/devices/system/cpu" / ("cpu" + std::to_string(cpu));
    const auto first = peek_number(folder / "topology/thread_siblings_list");
    by_first_sibling[first.value_or(cpu)].push_back(cpu);
  }
  std::vector<Cpus> cores;
  cores.reserve(by_first_sibling.size());
  for (const auto& [first, siblings] : by_first_sibling) cores.push_back(siblings);
  return cores;
}

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> least;
  for (const fs::path& group : control_groups(root, "cpu")) {
    double quota = 0;
    double period = 0;
    std::istringstream(peek(group / "cpu.max") + peek(group / "cpu.cfs_quota_us") +
                       peek(group / "cpu.cfs_period_us")) >>
        quota >> period;
    if (quota > 0 && period > 0) least = std::min(least.value_or(quota / period), quota / period);
  }
  return least;
}

std::optional<bool> on_battery(const fs::path& root) {
  bool has_battery = false;
  bool discharging = false;
  bool plugged_in = false;
  for (const fs::path& supply : peek_folder(root / "sys/class/power_supply")) {
    if (peek_line(supply / "scope") == "Device") continue;  // a mouse's, or a headset's
    const std::string type = peek_line(supply / "type");
    if (type == "Battery" || type == "UPS") {
      has_battery = true;
      discharging |= peek_line(supply / "status") == "Discharging";
    } else {
      plugged_in |= peek_number(supply / "online").value_or(0) > 0;
    }
  }
  return has_battery ? std::optional(discharging && !plugged_in) : std::nullopt;
}

std::optional<bool> short_of_memory(const fs::path& root) {
  const std::string facts = peek(root / "proc/meminfo");
  const auto total_kib = number_after(facts, "MemTotal:");
  const auto available_kib = number_after(facts, "MemAvailable:");
  if (!total_kib || !available_kib) return std::nullopt;
  const double total = *total_kib * 1024;
  const std::vector<fs::path> groups = control_groups(root, "memory");
  return is_nearly_full(*available_kib * 1024, total) ||
         std::any_of(groups.begin(), groups.end(),
                     [&](const fs::path& group) { return group_is_nearly_full(group, total); });
}

Duration time_suspended() {
  // A delay between reading the two clocks looks like a suspension, but hardly happens twice in a
  // row.
  const auto difference = [] {
    const Duration awake = read_clock(CLOCK_MONOTONIC);
    return read_clock(CLOCK_BOOTTIME) - awake;
  };
  return std::min(difference(), difference());
}

}  // namespace dicemill
