#include "worker/sandbox/call_filter.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cerrno>
#include <memory>
#include <sstream>

#include "common/base/error.hpp"
#include "common/base/os/process.hpp"

namespace dicemill {
namespace {

// Any call that is not named here fails with ENOSYS. That covers the calls of future kernels, and
// makes libraries fall back from clone3 and openat2, whose flags a filter cannot see.
constexpr const char* harmless_calls =
    // Files. Landlock decides which may be used.
    "access chdir close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2 "
    "fadvise64 fallocate fchdir fcntl fdatasync fgetxattr flistxattr flock fstat fstatfs fsync "
    "ftruncate getcwd getdents getdents64 ioctl link linkat lseek lstat memfd_create mkdir mkdirat "
    "mknod mknodat newfstatat pread64 preadv preadv2 pwrite64 pwritev pwritev2 read "
    "readahead readlink readlinkat readv rename renameat renameat2 rmdir sendfile splice stat "
    "statfs statx symlink symlinkat sync_file_range tee umask unlink unlinkat write writev "
    // Pipes and waiting.
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "getpeername getsockname getsockopt pipe pipe2 poll ppoll pselect6 recvfrom recvmsg select "
    "sendmsg sendto setsockopt shutdown "
    // Memory.
    "brk get_mempolicy madvise mbind membarrier mincore mlock mlock2 mmap mprotect mremap msync "
    "munlock munmap pkey_alloc pkey_free pkey_mprotect set_mempolicy "
    // Threads and processes.
    "arch_prctl capget clone execve execveat exit exit_group fork futex futex_waitv getcpu getegid "
    "geteuid getgid getgroups getpgid getpgrp getpid getppid getpriority getresgid getresuid "
    "getrlimit getrusage getsid gettid getuid personality pidfd_open prctl rseq "
    "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr sched_getparam "
    "sched_getscheduler sched_rr_get_interval sched_yield set_robust_list set_tid_address setgid "
    "setpgid setresgid setresuid setrlimit setsid setuid vfork wait4 waitid "
    // Signals, time and the machine.
    "alarm clock_getres clock_gettime clock_nanosleep getitimer getrandom gettimeofday nanosleep "
    "pause restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend "
    "rt_sigtimedwait setitimer sigaltstack signalfd signalfd4 sysinfo time timer_create "
    "timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime "
    "timerfd_settime times uname";

constexpr const char* supervised_calls =
    "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo chmod fchmod fchmodat utimensat truncate";

// Programs give up when these fail, and lose nothing when they do nothing.
constexpr const char* ignored_calls = "sched_setaffinity chown fchown fchownat lchown";

// Without these flags, a signal interrupts a call that waits for the SeccompSupervisor. The first
// (Linux 5.19) protects the call once it has been received, and the second (Linux 7.4) before that.
constexpr unsigned wait_killable_once_received = 1U << 5U;
constexpr unsigned restart_until_received = 1U << 6U;

// The other bits of a socket's type are flags.
constexpr unsigned socket_type_mask = 0xf;

class Filter {
 public:
  explicit Filter(std::uint32_t otherwise) : rules_(seccomp_init(otherwise), seccomp_release) {
    if (!rules_) throw Error("cannot use seccomp");
    seccomp_attr_set(rules_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
  }

  void add(std::uint32_t action, const char* names, std::initializer_list<scmp_arg_cmp> when = {}) {
    std::istringstream words(names);
    for (std::string name; words >> name;) {
      const int call = seccomp_syscall_resolve_name(name.c_str());
      if (call < 0) continue;  // not on this architecture
      errno = -seccomp_rule_add_array(rules_.get(), action, call,
                                      static_cast<unsigned>(when.size()), when.begin());
      if (errno != 0) throw_errno("use seccomp for " + name);
    }
  }

  // Loads the filter with the first of these sets of flags that the kernel knows. We do not use
  // seccomp_load, which keeps the notification descriptor in a global.
  int load(std::initializer_list<unsigned> choices) {
    const Capture compiled;
    errno = -seccomp_export_bpf(rules_.get(), compiled.descriptor());
    if (errno != 0) throw_errno("use seccomp");
    std::vector<sock_filter> code(BPF_MAXINSNS);
    const ssize_t size = pread(compiled.descriptor(), code.data(), code.size() * sizeof code[0], 0);
    const sock_fprog program{
        static_cast<unsigned short>(static_cast<std::size_t>(size) / sizeof code[0]), code.data()};
    for (const unsigned flags : choices) {
      const long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
      if (result >= 0) return static_cast<int>(result);
      if (errno != EINVAL) break;
    }
    throw_errno("use seccomp");
  }

 private:
  std::unique_ptr<void, void (*)(void*)> rules_;
};

// The kernel ignores the upper half of an int, so we must too.
scmp_arg_cmp argument_is(unsigned index, std::uint64_t value, std::uint64_t mask = 0xffff'ffff) {
  return {index, SCMP_CMP_MASKED_EQ, mask, value};
}

// The harmful uses of calls that are otherwise harmless.
void deny_harmful_arguments(bool for_gpu_drivers) {
  constexpr std::uint32_t deny = SCMP_ACT_ERRNO(EPERM);
  Filter filter(SCMP_ACT_ALLOW);
  for (const int space : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC,
                          CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    filter.add(deny, "clone", {argument_is(0, space, space)});
  }
  // Before version 3, Landlock lets a file that is not opened for writing be emptied.
  for (const int mode : {O_RDONLY, O_ACCMODE}) {
    filter.add(deny, "open", {argument_is(1, mode | O_TRUNC, O_ACCMODE | O_TRUNC)});
    filter.add(deny, "openat", {argument_is(2, mode | O_TRUNC, O_ACCMODE | O_TRUNC)});
  }
  // These send signals to any process, or hold up others' use of a file.
  for (const int command : {F_SETOWN, F_SETOWN_EX, F_SETLEASE}) {
    filter.add(deny, "fcntl", {argument_is(1, command)});
  }
  // It would hide a process from the measuring of its bounds.
  filter.add(deny, "prctl", {argument_is(0, PR_SET_DUMPABLE)});
  for (const int request : {TIOCSTI, TIOCLINUX}) {
    filter.add(deny, "ioctl", {argument_is(1, request)});
  }
  // The ioctls of networks and of file systems. The latter can change a file that is open
  // read-only.
  for (const unsigned family : {0x58U, 0x66U, 0x76U, 0x89U, 0x94U, 0xf5U}) {
    filter.add(SCMP_ACT_ERRNO(ENOTTY), "ioctl", {argument_is(1, family << 8U, 0xff00)});
  }
  if (for_gpu_drivers) {
    filter.add(SCMP_ACT_ERRNO(EACCES), "socket", {{0, SCMP_CMP_NE, AF_UNIX, 0}});
    for (unsigned type = 0; type <= socket_type_mask; ++type) {
      if (type == SOCK_SEQPACKET) continue;
      filter.add(SCMP_ACT_ERRNO(EACCES), "socket", {argument_is(1, type, socket_type_mask)});
    }
  }
  filter.load({0});
}

// As it starts, NVIDIA's driver listens on a local socket of the type SOCK_SEQPACKET. With neither
// `connect` nor `accept`, nothing passes through such a socket, and Landlock checks any name that
// is a path.
void allow_gpu_drivers(Filter& filter) {
  filter.add(SCMP_ACT_ALLOW, "socket bind listen");
  filter.add(SCMP_ACT_NOTIFY, "open openat connect");
}

}  // namespace

Descriptor filter_system_calls(bool for_gpu_drivers) {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) throw_errno("use seccomp");
  deny_harmful_arguments(for_gpu_drivers);

  Filter filter(SCMP_ACT_ERRNO(ENOSYS));
  filter.add(SCMP_ACT_ALLOW, harmless_calls);
  filter.add(SCMP_ACT_ALLOW, "prlimit64", {argument_is(0, 0)});
  // A pair of datagram sockets could send to any named one.
  for (const int type : {SOCK_STREAM, SOCK_SEQPACKET}) {
    filter.add(SCMP_ACT_ALLOW, "socketpair",
               {argument_is(0, AF_UNIX), argument_is(1, type, socket_type_mask)});
  }
  if (for_gpu_drivers) {
    allow_gpu_drivers(filter);
  } else {
    filter.add(SCMP_ACT_ALLOW, "open openat");
    filter.add(SCMP_ACT_ERRNO(EACCES), "socket");
  }
  filter.add(SCMP_ACT_NOTIFY, supervised_calls);
  filter.add(SCMP_ACT_ERRNO(0), ignored_calls);
  filter.add(SCMP_ACT_ERRNO(EACCES), "setpriority");
  filter.add(SCMP_ACT_ERRNO(EPERM), "sched_setscheduler sched_setparam sched_setattr");
  filter.add(SCMP_ACT_ERRNO(ENOTSUP),
             "getxattr lgetxattr listxattr llistxattr setxattr lsetxattr fsetxattr removexattr "
             "lremovexattr fremovexattr");
  constexpr unsigned listens = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  return Descriptor(filter.load({listens | wait_killable_once_received | restart_until_received,
                                 listens | wait_killable_once_received, listens}));
}

}  // namespace dicemill
