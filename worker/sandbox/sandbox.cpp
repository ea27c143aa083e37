#include "worker/sandbox/sandbox.hpp"

#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "common/base/error.hpp"
#include "worker/sandbox/call_filter.hpp"
#include "worker/sandbox/file_rules.hpp"

namespace dicemill {
namespace {

constexpr const char* system_files =
    "/usr /bin /sbin /lib /lib32 /lib64 /etc/ld.so.cache /etc/localtime /etc/locale.alias "
    "/etc/nsswitch.conf /etc/os-release /etc/python3* /etc/perl /etc/R /etc/OpenCL "
    "/proc/cpuinfo /proc/meminfo /proc/sys/vm/overcommit_memory /proc/sys/vm/mmap_min_addr "
    "/sys/devices/system /sys/kernel/mm";
constexpr const char* private_parts_of_system = "/usr/local/etc /usr/local/var /usr/src /usr/home";
constexpr const char* plain_devices = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom";

constexpr const char* driver_files =
    "/opt/rocm* /opt/amdgpu* /opt/intel /opt/cuda /etc/drirc /proc/driver/nvidia* /proc/devices "
    "/proc/modules /sys/devices /sys/bus /sys/class /sys/dev /sys/module";
constexpr const char* gpu_devices = "/dev/dri/renderD* /dev/kfd /dev/nvidia* /dev/dxg";

// Hidden even under `--allow-read /`, since they show other processes' command lines and what is
// typed at terminals.
constexpr const char* never_shared = "/proc /dev";

std::vector<fs::path> paths_matching(const char* patterns) {
  std::vector<fs::path> paths;
  std::istringstream words(patterns);
  for (std::string pattern; words >> pattern;) {
    glob_t found{};
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
      paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
  }
  return paths;
}

// Unless an entry of /proc is held open, the kernel recreates it, and our rule for it is lost.
void hold_open(const fs::path& path) { open(path.c_str(), O_PATH | O_CLOEXEC); }

void allow_all(FileRules& rules, const std::vector<fs::path>& paths, const ExecutorSetup& setup,
               const char* except) {
  std::vector<fs::path> withheld = paths_matching(except);
  withheld.insert(withheld.end(), setup.secrets.begin(), setup.secrets.end());
  for (const fs::path& path : paths) {
    if (path.string().starts_with("/proc/")) hold_open(path);
    rules.allow_reading(path, withheld);
  }
}

void allow_drivers(FileRules& rules, const ExecutorSetup& setup) {
  std::vector<fs::path> paths = paths_matching(driver_files);
  for (const char* variable : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value == '/') paths.emplace_back(value);
  }
  allow_all(rules, paths, setup, "");
  rules.allow_listing("/dev/dri");
  for (const fs::path& node : paths_matching(gpu_devices)) rules.allow_device(node);
}

bool write_setting(const char* file, const std::string& text) {
  return !!(std::ofstream(file) << text << std::flush);
}

bool mount_as_shared_memory(const fs::path& folder) {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
         write_setting("/proc/self/setgroups", "deny") &&
         write_setting("/proc/self/uid_map", fmt::format("{0} {0} 1", user)) &&
         write_setting("/proc/self/gid_map", fmt::format("{0} {0} 1", group)) &&
         mount(folder.c_str(), "/dev/shm", nullptr, MS_BIND, nullptr) == 0;
}

// LLVM's OpenMP and Python's multiprocessing need a /dev/shm, and the real one holds the owner's
// data. So we mount our own. Some systems allow only the first steps of that, which cannot be
// undone, so a child process tries it first.
void try_for_own_shared_memory(const fs::path& scratch) {
  const fs::path folder = scratch / ".shm";
  fs::create_directory(folder);
  const pid_t trial = fork();
  if (trial == 0) _exit(mount_as_shared_memory(folder) ? 0 : 1);
  int status = 1;
  if (trial > 0) waitpid(trial, &status, 0);
  if (status == 0) mount_as_shared_memory(folder);
}

// We have capabilities if the worker runs as root, or after entering a new namespace.
void drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0) throw_errno("drop capabilities");
}

}  // namespace

Descriptor enter_sandbox(const ExecutorSetup& setup, const fs::path& scratch) {
  FileRules rules;
  allow_all(rules, paths_matching(system_files), setup, private_parts_of_system);
  allow_all(rules, setup.allow_read, setup, never_shared);
  for (const fs::path& node : paths_matching(plain_devices)) rules.allow_device(node);
  if (setup.uses_opencl) allow_drivers(rules, setup);
  rules.allow_opening(setup.files);
  for (const fs::path& folder : setup.writable(scratch)) rules.allow_writing(folder);
  hold_open("/proc/self");
  rules.allow_reading("/proc/self");
  rules.allow_reading("/proc/self/exe");

  try_for_own_shared_memory(scratch);
  std::error_code missing;
  if (fs::equivalent("/dev/shm", scratch / ".shm", missing)) rules.allow_writing("/dev/shm");

  // What a driver compiles for one job must not reach a later one, or the owner's own runs.
  for (const char* variable : {"HOME", "XDG_CACHE_HOME"}) setenv(variable, scratch.c_str(), 1);
  for (const char* variable : {"POCL_CACHE_DIR", "CUDA_CACHE_PATH"}) unsetenv(variable);
  fs::current_path(scratch);

  drop_capabilities();
  rules.enforce();
  return filter_system_calls(setup.uses_opencl);
}

}  // namespace dicemill
