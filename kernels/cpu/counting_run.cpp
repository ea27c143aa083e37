#include "kernels/cpu/counting_run.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <csignal>
#include <memory>

#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"
#include "kernels/portable/count/run.h"
#include "kernels/portable/philox.h"

namespace dicemill {
namespace {

constexpr std::uint64_t most_counted_samples = 1024;
/// No further sample is begun after this many operations.
constexpr std::uint64_t enough_operations = 1 << 21;
/// Only a model that overwrites its own counter runs this long.
constexpr rlim_t most_cpu_seconds = 20;

/// Runs `work` in a copy of this process, and tells whether it got to its end. Other threads may
/// hold locks, so the work must not allocate.
template <typename Work>
bool finishes_in_child(const Work& work) {
  // With every signal blocked none of our handlers runs in the child, and a crash just ends it.
  std::optional<SignalBlock> block(std::in_place);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    const rlimit limit{most_cpu_seconds, most_cpu_seconds};
    setrlimit(RLIMIT_CPU, &limit);
    work();
    _exit(0);
  }
  block.reset();
  if (child < 0) throw_errno("start a process to count the model's operations");
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    throw_errno("wait for a child (is SIGCHLD ignored?)");
  return status == 0;
}

std::shared_ptr<dm_counting_run> run_in_shared_memory() {
  constexpr std::size_t size = sizeof(dm_counting_run);
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("map memory");
  return {static_cast<dm_counting_run*>(memory), [](void* mapped) { munmap(mapped, size); }};
}

void choose_point(const std::vector<Axis>& axes, std::uint64_t address,
                  std::vector<double>& point) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double unit = dm_open_unit(dm_philox(0, address, DM_FIRST_AXIS_BLOCK + i).low);
    point[i] = dm_place(axes[i].kind, axes[i].placement, unit).value;
  }
}

}  // namespace

Counts count_by_running(const fs::path& code, const fs::path& data, const std::vector<Axis>& axes,
                        const std::vector<double>& parameters) {
  void* library = dlopen(fs::absolute(code).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error("cannot load the model: {}", dlerror());
  const std::shared_ptr<void> closer(library, dlclose);
  const auto count_sample =
      reinterpret_cast<decltype(&dm_count_sample)>(dlsym(library, "dm_count_sample"));

  const std::string bytes = read_file(data);
  std::vector<double> point(axes.size());
  const auto run = run_in_shared_memory();
  *run = {.data = reinterpret_cast<const double*>(bytes.data()),
          .parameters = parameters.data(),
          .point = point.data(),
          .most_operations = static_cast<std::uint64_t>(most_counted_operations),
          .give_up = _exit};
  const bool finished = finishes_in_child([&] {
    while (run->samples < most_counted_samples && run->operations < enough_operations) {
      choose_point(axes, ++run->samples, point);
      std::feclearexcept(FE_UNDERFLOW);
      count_sample(run.get());
      run->underflows += std::fetestexcept(FE_UNDERFLOW) != 0 ? 1 : 0;
    }
  });
  const double operations =
      finished ? static_cast<double>(run->operations) : most_counted_operations;
  const auto samples = static_cast<double>(std::max<std::uint64_t>(run->samples, 1));
  return {operations / samples, static_cast<double>(run->underflows) / samples};
}

}  // namespace dicemill
