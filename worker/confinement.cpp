#include "worker/confinement.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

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

fs::path Confinement::cache_folder() const { return cache_directory("files"); }

Confinement own_jobs_confinement() { return {.sandbox = false, .memory = 0, .scratch = 0}; }

std::optional<std::string> sandbox_problem() {
  if (syscall(SYS_landlock_create_ruleset, nullptr, 0, 1) < 0) {
    return "this kernel offers no Landlock, so jobs cannot be kept from your files";
  }
  if (prctl(PR_GET_SECCOMP) < 0) {
    return "this kernel offers no seccomp, so jobs cannot be kept from the network";
  }
  return std::nullopt;
}

}  // namespace dicemill
