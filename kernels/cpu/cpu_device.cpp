#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "common/base/error.hpp"
#include "kernels/device.hpp"

namespace dicemill {
namespace {

/// The levels whose objects this CPU runs, lowest first.
std::vector<std::string> supported_levels() {
#ifdef __x86_64__
  std::vector<std::string> levels;
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return levels;
  levels.emplace_back("x86-64-v2");
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return levels;
  }
  levels.emplace_back("x86-64-v3");
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    levels.emplace_back("x86-64-v4");
  }
  return levels;
#else
  return {"aarch64"};
#endif
}

std::string model_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    const auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace

Device find_cpu(const std::string& level) {
  Device cpu{.id = "cpu", .name = model_name(), .tags = supported_levels()};
  if (cpu.tags.empty()) cpu.left_out = "it is older than x86-64-v2";
  if (!level.empty()) {
    const auto found = std::find(cpu.tags.begin(), cpu.tags.end(), level);
    if (found == cpu.tags.end()) {
      throw InputError("this CPU cannot run the level '{}'; choose one of {}", level,
                       fmt::join(cpu.tags, ", "));
    }
    cpu.tags.erase(found + 1, cpu.tags.end());
  }
  cpu.tags.insert(cpu.tags.begin(), "cpu");
  return cpu;
}

unsigned available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return std::thread::hardware_concurrency();  // more cores than the set can hold
  }
  return static_cast<unsigned>(CPU_COUNT(&allowed));
}

}  // namespace dicemill
