#include "worker/confinement.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <future>

#include "common/base/error.hpp"
#include "worker/sandbox/call_filter.hpp"
#include "worker/sandbox/file_rules.hpp"

namespace dicemill {

std::uint64_t default_memory_bound() {
  auto memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    std::uint64_t limit = 0;
    if (std::ifstream(file) >> limit) memory = std::min(memory, limit);
  }
  return memory / 2;
}

std::uint64_t default_disk_bound() {
  constexpr std::uint64_t most = std::uint64_t{10} << 30U;
  return std::min<std::uint64_t>(most, fs::space(cache_directory("files")).capacity / 10);
}

fs::path Confinement::cache_folder() const {
  return cache_directory(sandbox ? "sandbox-files" : "files");
}

Confinement own_jobs_confinement() { return {.sandbox = false, .memory = 0, .scratch = 0}; }

// The only way to know is to try. Landlock and seccomp confine just the thread that does so.
std::optional<std::string> sandbox_problem() {
  const auto trial = []() -> std::optional<std::string> {
    try {
      FileRules().enforce();
    } catch (const Error& error) {
      return fmt::format(
          "jobs cannot be kept from this machine's files ({}). That takes Linux 5.13 or later with "
          "`landlock` in its `lsm=` boot option, and in a container, a seccomp profile that allows "
          "Landlock",
          error.what());
    }
    try {
      filter_system_calls();
    } catch (const Error& error) {
      return fmt::format(
          "jobs cannot be kept from the network ({}). That takes a kernel with seccomp filters, "
          "and no container around the worker that intercepts system calls",
          error.what());
    }
    return std::nullopt;
  };
  return std::async(std::launch::async, trial).get();
}

}  // namespace dicemill
