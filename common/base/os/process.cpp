#include "common/base/os/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <future>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"

namespace dicemill {
namespace {

std::optional<rlimit> children_descriptor_limit;

void throw_if_out_of_resources(int error) {
  if (error == EMFILE) throw OutOfResources("too many files are open; raise `ulimit -n`");
  if (error == ENFILE) throw OutOfResources("the machine has too many files open");
  if (error == EAGAIN) {
    throw OutOfResources("too many processes run; raise `ulimit -u`, or the container's limit");
  }
}

[[noreturn]] void throw_not_made(std::string_view action) {
  throw_if_out_of_resources(errno);
  throw_errno(action);
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Runs between vfork and exec, in our own memory, so it must not allocate.
bool place_descriptors(std::vector<int>& descriptors) {
  const int count = static_cast<int>(descriptors.size());
  // Move all out of the way first: one may sit where another has to go.
  for (int& source : descriptors) {
    if (source < 0) source = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (source >= 0 && source < count) source = fcntl(source, F_DUPFD_CLOEXEC, count);
    if (source < 0) return false;
  }
  int target = 0;
  for (const int source : descriptors) {
    if (dup2(source, target++) < 0) return false;
  }
  return true;
}

}  // namespace

std::string Exit::describe() const {
  if (status == unknown)
    return "an unknown status, as this process ignores SIGCHLD or waits for any child";
  if (signal != 0) return fmt::format("signal {} ({})", signal, strsignal(signal));
  return fmt::format("exit status {}", status);
}

std::uint64_t raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (limit.rlim_cur == raised.rlim_cur || setrlimit(RLIMIT_NOFILE, &raised) != 0) {
    return limit.rlim_cur;
  }
  children_descriptor_limit = limit;
  return raised.rlim_cur;
}

StartError::StartError(const std::string& program, int error_number)
    : Error("cannot start {}: {}", program, std::strerror(error_number)), number(error_number) {}

Child::Child(const Command& command) {
  if (!command.outlives_thread) {
    start(command);
    return;
  }
  std::packaged_task<void()> starting([&] { start(command); });
  std::future<void> started = starting.get_future();
  {
    const SignalBlock block;
    parent_ = std::jthread([task = std::move(starting)](const std::stop_token& stop) mutable {
      task();
      std::mutex unshared;
      std::unique_lock lock(unshared);
      std::condition_variable_any().wait(lock, stop, [] { return false; });
    });
  }
  started.get();
}

void Child::start(const Command& command) {
  const auto arguments = c_strings(command.arguments);
  const auto environment =
      command.environment ? c_strings(*command.environment) : std::vector<char*>{};
  auto descriptors = command.descriptors;
  Pipe failure;  // closed by a successful exec; carries errno otherwise
  const pid_t parent = getpid();

  // Copying a large process's page tables would cost more than a short command does.
  const pid_t child = vfork();
  if (child < 0) throw_not_made("start " + command.arguments.front());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGPIPE, SIG_DFL);
    std::signal(SIGTERM, SIG_DFL);
    std::signal(SIGTTOU, SIG_IGN);  // a background group may still write to our terminal
    int report = failure.write_end.get();
    if (std::cmp_less(report, descriptors.size())) {
      report = fcntl(report, F_DUPFD_CLOEXEC, descriptors.size());
    }
    if (place_descriptors(descriptors) &&
        (command.directory.empty() || chdir(command.directory.c_str()) == 0)) {
      if (children_descriptor_limit) setrlimit(RLIMIT_NOFILE, &*children_descriptor_limit);
      execvpe(arguments.front(), arguments.data(),
              command.environment ? environment.data() : environ);
    }
    const int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? 126 : 127);
  }

  id_ = child;
  failure.write_end = Descriptor();
  int cause = 0;
  if (TEMP_FAILURE_RETRY(read(failure.read_end.get(), &cause, sizeof cause)) > 0) {
    wait();
    throw_if_out_of_resources(cause);
    throw StartError(command.arguments.front(), cause);
  }
}

Child::~Child() {
  signal(SIGKILL);
  reap(0);
}

void Child::signal(int number) const {
  if (!exit_) kill(-id_, number);
}

void Child::reap(int options) {
  int status = 0;
  const auto ended = exit_ ? 0 : TEMP_FAILURE_RETRY(waitpid(id_, &status, options));
  if (ended < 0) exit_ = Exit{.status = Exit::unknown};
  if (ended <= 0) return;
  exit_ =
      WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.status = WEXITSTATUS(status)};
}

Exit Child::wait() {
  reap(0);
  return *exit_;
}

std::optional<Exit> Child::poll() {
  reap(WNOHANG);
  return exit_;
}

bool Child::has_ended() const {
  siginfo_t ended{};
  return exit_ || waitid(P_PID, static_cast<id_t>(id_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         ended.si_pid != 0;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_not_made("create a pipe");
  read_end = Descriptor(ends[0]);
  write_end = Descriptor(ends[1]);
}

SocketPair::SocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_not_made("create a socket");
  }
  ours = Descriptor(ends[0]);
  theirs = Descriptor(ends[1]);
}

Capture::Capture() : file_(memfd_create("capture", MFD_CLOEXEC)) {
  if (!file_) throw_errno("create a file in memory");
  fcntl(file_.get(), F_SETFL, O_APPEND);  // several writers must not overwrite each other
}

fs::path Capture::path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

Finished run_command(Command command) {
  const Capture out;
  const Capture err;
  command.descriptors = {command.descriptors.front(), out.descriptor(), err.descriptor()};
  const Exit exit = Child(command).wait();
  return {exit, out.text(), err.text()};
}

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

}  // namespace dicemill
