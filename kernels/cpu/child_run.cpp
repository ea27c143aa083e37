#include "kernels/cpu/child_run.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"

namespace dicemill {

bool finishes_in_child(const std::function<void()>& work) {
  // The work has its own limits. Only a model that overwrites them runs this long.
  constexpr rlim_t most_cpu_seconds = 20;
  // With every signal blocked none of our handlers runs in the child, and a crash just ends it.
  std::optional<SignalBlock> block(std::in_place);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    const rlimit limit{most_cpu_seconds, most_cpu_seconds};
    setrlimit(RLIMIT_CPU, &limit);
    try {
      work();
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  block.reset();
  if (child < 0) throw_errno("start a process to try the model");
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    throw_errno("wait for a child (is SIGCHLD ignored?)");
  return status == 0;
}

std::shared_ptr<void> map_shared_memory(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("map memory");
  return {memory, [size](void* mapped) { munmap(mapped, size); }};
}

}  // namespace dicemill
