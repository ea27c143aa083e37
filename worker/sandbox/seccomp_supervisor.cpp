#include "worker/sandbox/seccomp_supervisor.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>

#include "common/base/error.hpp"
#include "common/base/os/descriptor_passing.hpp"
#include "common/base/os/process_tree.hpp"
#include "worker/sandbox/own_proc.hpp"

namespace dicemill {
namespace {

// From Linux 6.6 on, and not in Debian 12's header. Until we have received a call, a signal can
// still interrupt it, so we should run at once.
constexpr unsigned long set_notification_flags = SECCOMP_IOW(4, std::uint64_t);
constexpr std::uint64_t wake_on_callers_core = 1;

// A system call that is blocked until we answer it. Each `int` that is returned here is an errno,
// or 0.
class WaitingCall {
 public:
  WaitingCall(const seccomp_notif& call, const std::vector<fs::path>& writable)
      : call_(call), caller_(fmt::format("/proc/{}/", call.pid)), writable_(writable) {}

  /// `calls` is the descriptor that it came from.
  [[nodiscard]] seccomp_notif_resp answer(const Descriptor& calls, pid_t executor) const {
    if (is("openat") || is("open")) return open_file(calls);
    if (is("connect")) return failing_with(refuse_connection());
    if (is("chmod") || is("fchmod") || is("fchmodat") || is("utimensat") || is("truncate")) {
      return failing_with(change_file());
    }
    const int error = judge_signal(executor);
    return error == 0 ? going_on() : failing_with(error);
  }

 private:
  [[nodiscard]] seccomp_notif_resp failing_with(int error) const {
    return {.id = call_.id, .error = -error};
  }
  [[nodiscard]] seccomp_notif_resp going_on() const {
    return {.id = call_.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  }

  // Landlock cannot have a rule for the /proc entries of a process that has yet to start, so we
  // open those. Any other call continues and is checked by Landlock, so it gains nothing by
  // changing its path after we have read it.
  [[nodiscard]] seccomp_notif_resp open_file(const Descriptor& calls) const {
    const int first = is("openat") ? 1 : 0;
    const int flags = number(first + 1);
    const Descriptor file =
        open_own_proc_entry(static_cast<pid_t>(call_.pid), text_at(argument(first)), flags);
    if (!file) return going_on();
    seccomp_notif_addfd gift{.id = call_.id,
                             .srcfd = static_cast<std::uint32_t>(file.get()),
                             .newfd_flags = static_cast<std::uint32_t>(flags & O_CLOEXEC)};
    const int theirs = ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
    return theirs < 0 ? failing_with(errno) : seccomp_notif_resp{.id = call_.id, .val = theirs};
  }

  // NVIDIA's driver looks for a daemon that few machines run, and expects to hear that there is
  // none.
  [[nodiscard]] int refuse_connection() const {
    const std::string name = text_at(argument(1) + offsetof(sockaddr_un, sun_path));
    return name.starts_with('/') && access(name.c_str(), F_OK) != 0 && errno == ENOENT ? ENOENT
                                                                                       : EACCES;
  }

  // The first argument of every such call names its target.
  [[nodiscard]] int judge_signal(pid_t executor) const {
    const pid_t target = number(0);
    if (target == 0) return 0;  // its own group, which lies in a session of the executor's
    if (target == -1) return EPERM;
    // A command that killed its parent would end the commands beside it.
    if (is("kill") && number(1) != 0 && (target == executor || target == -executor) &&
        getpgid(static_cast<pid_t>(call_.pid)) != executor) {
      return EPERM;
    }
    if (target > 0 ? descends_from(target, getpid()) : is_own_group(-std::int64_t{target}))
      return 0;
    return kill(target, 0) == 0 ? EPERM : errno;
  }

  // We do it ourselves: if we let the call go on, its path could be changed after our check.
  [[nodiscard]] int change_file() const {
    const bool at_folder = is("fchmodat") || is("utimensat");
    const bool follows = !is("utimensat") || (number(3) & AT_SYMLINK_NOFOLLOW) == 0;
    const Descriptor file = is("fchmod") ? find(number(0), 0, true)
                            : at_folder  ? find(number(0), argument(1), follows)
                                         : find(AT_FDCWD, argument(0), true);
    if (!file) return errno;
    const std::string handle = fmt::format("/proc/self/fd/{}", file.get());
    std::error_code error;
    const std::string place = fs::read_symlink(handle, error).string() + '/';
    const auto holds_it = [&](const fs::path& folder) {
      return place.starts_with(folder.string() + '/');
    };
    if (std::none_of(writable_.begin(), writable_.end(), holds_it)) return EPERM;

    if (is("utimensat")) return set_times(handle);
    if (is("truncate")) {
      return truncate(handle.c_str(), static_cast<off_t>(argument(1))) == 0 ? 0 : errno;
    }
    // No set-user-ID files, and no folders that we could not measure or empty.
    const mode_t kept = fs::is_directory(handle, error) ? S_IRWXU : 0;
    const mode_t mode = (argument(at_folder ? 2 : 1) & ACCESSPERMS) | kept;
    return chmod(handle.c_str(), mode) == 0 ? 0 : errno;
  }

  [[nodiscard]] bool is(const char* name) const {
    return seccomp_syscall_resolve_name(name) == call_.data.nr;
  }
  [[nodiscard]] std::uint64_t argument(int index) const { return call_.data.args[index]; }
  [[nodiscard]] int number(int index) const { return static_cast<int>(argument(index)); }

  static bool is_own_group(std::int64_t group) {
    const auto own = ProcessTree(getpid()).descendants();
    return std::any_of(own.begin(), own.end(), [&](pid_t one) { return getpgid(one) == group; });
  }

  ssize_t peek(std::uint64_t address, void* place, std::size_t size) const {
    const Descriptor memory(open((caller_ + "mem").c_str(), O_RDONLY | O_CLOEXEC));
    return memory ? pread(memory.get(), place, size, static_cast<off_t>(address)) : -1;
  }

  // Empty if it cannot be read.
  [[nodiscard]] std::string text_at(std::uint64_t address) const {
    std::array<char, PATH_MAX + 1> text{};
    peek(address, text.data(), PATH_MAX);
    return text.data();
  }

  // The file that the caller means by this descriptor and the path at this address, if any.
  [[nodiscard]] Descriptor find(int folder, std::uint64_t address, bool follows) const {
    std::array<char, PATH_MAX + 1> text{};
    if (address != 0 && peek(address, text.data(), PATH_MAX) <= 0) return Descriptor();
    std::string path = text.data();
    constexpr std::string_view self = "/proc/self/";
    if (path.starts_with(self)) path.replace(0, self.size(), caller_);
    if (!path.starts_with('/')) {
      const std::string start = folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder);
      path = caller_ + start + (path.empty() ? "" : "/" + path);
    }
    return Descriptor(open(path.c_str(), O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW)));
  }

  [[nodiscard]] int set_times(const std::string& handle) const {
    std::array<timespec, 2> times{};
    const bool given = argument(2) != 0;
    if (given && peek(argument(2), times.data(), sizeof times) != sizeof times) return EFAULT;
    return utimensat(AT_FDCWD, handle.c_str(), given ? times.data() : nullptr, 0) == 0 ? 0 : errno;
  }

  const seccomp_notif& call_;
  std::string caller_;
  const std::vector<fs::path>& writable_;
};

}  // namespace

SeccompSupervisor::SeccompSupervisor(Descriptor socket, std::vector<fs::path> writable,
                                     pid_t executor)
    : socket_(std::move(socket)), writable_(std::move(writable)), executor_(executor) {}

void SeccompSupervisor::serve() {
  pollfd source{descriptor(), POLLIN, 0};
  if (poll(&source, 1, 0) <= 0) return;
  if (socket_) {
    calls_ = receive_descriptor(std::exchange(socket_, Descriptor()).get()).descriptor;
    ioctl(calls_.get(), set_notification_flags, wake_on_callers_core);
    return;
  }
  if ((source.revents & POLLHUP) != 0) calls_ = Descriptor();
  seccomp_notif request{};
  if ((source.revents & POLLIN) == 0 ||
      ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
    return;
  }
  seccomp_notif_resp answer = WaitingCall(request, writable_).answer(calls_, executor_);
  ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void send_to_seccomp_supervisor(const Descriptor& socket, const Descriptor& calls) {
  if (!send_descriptor(socket.get(), calls)) throw_errno("reach the seccomp supervisor");
}

}  // namespace dicemill
