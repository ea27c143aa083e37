#include "worker/sandbox/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/base/os/process.hpp"
#include "common/base/os/process_tree.hpp"
#include "programs/process/command_table.hpp"
#include "programs/process/oom_kills.hpp"
#include "worker/executor/executor.hpp"
#include "worker/owner/processes.hpp"
#include "worker/sandbox/bounds.hpp"
#include "worker/sandbox/sandbox.hpp"
#include "worker/sandbox/scratch.hpp"
#include "worker/sandbox/seccomp_supervisor.hpp"

namespace dicemill {
namespace {

constexpr auto time_between_checks = std::chrono::milliseconds(100);
// The pause after a check is this many times what the check cost, which matters for a large scratch
// folder.
constexpr int pause_per_check_time = 50;

// Lowers the priority of a session's autogroup, since the kernel shares the CPU between sessions
// before it looks at processes. Ordinary users may do this once in 100 ms; false means try again.
bool demote_session(pid_t process) {
  const Descriptor group(
      open(fmt::format("/proc/{}/autogroup", process).c_str(), O_WRONLY | O_CLOEXEC));
  return !group || write(group.get(), "19", 2) > 0 || errno != EAGAIN;
}

void prepare_executor(const ExecutorSetup& setup, const fs::path& scratch) {
  setsid();
  setenv("TMPDIR", scratch.c_str(), 1);
  if (setup.memory != 0) std::ofstream("/proc/self/oom_score_adj") << 1000;
  if (setup.scratch != 0) {
    // One call can fill a disk between two checks. The limit is twice the bound, so that a check
    // usually reports the problem first.
    const rlimit largest_file{2 * setup.scratch, 2 * setup.scratch};
    setrlimit(RLIMIT_FSIZE, &largest_file);
    CommandTable::instance().why_file_is_too_large.set(
        scratch_limit_message(largest_file.rlim_cur, setup));
  }
  count_oom_kills();
  if (!setup.idle_priority) return;
  demote_session(getpid());
  setpriority(PRIO_PROCESS, 0, 19);
  const sched_param none{};
  sched_setscheduler(0, SCHED_IDLE, &none);
}

class Supervisor {
 public:
  Supervisor(const ExecutorSetup& setup, pid_t executor, const fs::path& scratch,
             Descriptor signals, Descriptor seccomp_socket)
      : setup_(setup),
        executor_(executor),
        bounds_(setup, executor, scratch),
        signals_(std::move(signals)),
        seccomp_(std::move(seccomp_socket), setup.writable(scratch), executor) {}

  /// Returns once nothing is left, with the executor's status from `waitpid`.
  int run() {
    try {
      while (!status_ && !failure_ && step()) {
      }
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
    // Repeat until there is no child, since a process may fork while we list them.
    while (reap()) {
      for (const pid_t process : ProcessTree(getpid()).descendants()) kill(process, SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    // The executor may have died because a file hit the size limit.
    if (!failure_) failure_ = bounds_.enforce({});
    return status_.value_or(0);
  }

  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

 private:
  // Waits for an event and handles it. Returns false if the executor must now be killed.
  bool step() {
    const bool checks = setup_.memory != 0 || setup_.scratch != 0 || setup_.idle_priority;
    const TimePoint wake = std::min(next_exit_check_, checks ? next_check_ : TimePoint::max());
    const auto rest = std::chrono::ceil<std::chrono::milliseconds>(wake - Clock::now());
    std::array<pollfd, 3> sources = {{{ending_since_ ? -1 : supervisor_socket, POLLIN, 0},
                                      {signals_.get(), POLLIN, 0},
                                      {seccomp_.descriptor(), POLLIN, 0}}};
    poll(sources.data(), sources.size(),
         wake != TimePoint::max() ? std::max(0, static_cast<int>(rest.count())) : -1);
    if (sources[0].revents != 0 && !handle_order()) return false;
    if (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGTERM) {
        // A service manager sends it to all of a worker's processes, and means the worker to drain.
        CommandTable::instance().supervisor_got_sigterm = true;
      } else if (signal.ssi_signo != SIGCHLD && !ending_since_ && !terminate_commands()) {
        return false;
      }
    }
    seccomp_.serve();
    reap();
    if (checks && Clock::now() >= next_check_) check();
    return Clock::now() < next_exit_check_ || commands_may_go_on();
  }

  // Sends SIGTERM to each process group but the executor's, which goes on reading their output.
  // False if there is none.
  bool terminate_commands() {
    CommandTable& table = CommandTable::instance();
    table.is_ending = true;
    std::set<pid_t> groups = commands_groups();
    if (groups.empty()) return false;
    for (CommandTable::Row& row : table.rows()) {
      if (row.is_taken && row.was_asked_to_end.exchange(true)) groups.erase(row.leader);
    }
    for (const pid_t group : groups) kill(-group, SIGTERM);
    for (const pid_t process : tree_.descendants()) kill(process, SIGCONT);
    stopped_ = false;
    ending_since_ = next_exit_check_ = Clock::now();
    return true;
  }

  std::set<pid_t> commands_groups() {
    std::set<pid_t> groups;
    for (const pid_t process : tree_.descendants()) {
      const auto status = process_status(process);
      if (!status || status->is_zombie || process == executor_) continue;
      if (status->group != executor_ && status->group != getpgrp()) groups.insert(status->group);
    }
    return groups;
  }

  // A listing can miss a process whose parent ends meanwhile, so we need two empty ones in a row.
  bool commands_may_go_on() {
    const Duration waited = Clock::now() - ending_since_.value();
    next_exit_check_ = Clock::now() + std::clamp<Duration>(waited / 4, std::chrono::milliseconds(1),
                                                           time_between_checks);
    return waited < grace_period && !(commands_groups().empty() && commands_groups().empty());
  }

  bool handle_order() {
    SupervisorOrder order{};
    if (read(supervisor_socket, &order, 1) != 1) return terminate_commands();
    if (order == SupervisorOrder::kill) return false;
    stopped_ = order == SupervisorOrder::stop;
    if (stopped_) {
      stop_all();
    } else {
      for (const pid_t process : tree_.descendants()) kill(process, SIGCONT);
    }
    next_check_ = Clock::now() + time_between_checks;
    return true;
  }

  // Repeat until a listing shows nothing new, since a process may fork while we list them.
  void stop_all() {
    std::set<pid_t> reached;
    std::size_t before = 0;
    do {
      before = reached.size();
      for (const pid_t process : tree_.descendants()) {
        if (reached.insert(process).second) kill(process, SIGSTOP);
      }
    } while (reached.size() != before);
  }

  void check() {
    const std::clock_t start = std::clock();
    if (stopped_) stop_all();  // a timer of its own can wake a process
    // Listing all of a host's processes ten times a second would take 1% of a core.
    Processes processes = family_of(getpid());
    processes.erase(processes.begin());
    failure_ = bounds_.enforce(processes);
    if (setup_.idle_priority) demote_sessions(processes);
    const std::chrono::microseconds cost(std::clock() - start);
    next_check_ = Clock::now() + std::clamp<Duration>(pause_per_check_time * cost,
                                                      (stopped_ ? 10 : 1) * time_between_checks,
                                                      10 * time_between_checks);
  }

  void demote_sessions(const std::vector<pid_t>& processes) {
    std::set<pid_t> demoted = {getsid(0)};  // the worker's, which the executor is about to leave
    for (const pid_t process : processes) {
      const pid_t session = getsid(process);
      if (demoted.contains(session)) continue;
      if (demoted_sessions_.contains(session) || demote_session(process)) demoted.insert(session);
    }
    demoted_sessions_ = std::move(demoted);
  }

  // False if there is no child left.
  bool reap() {
    while (true) {
      int status = 0;
      const pid_t ended = waitpid(-1, &status, WNOHANG | __WALL);
      if (ended <= 0) return ended == 0;
      if (ended == executor_ && !status_) status_ = status;
    }
  }

  const ExecutorSetup& setup_;
  pid_t executor_;
  ExecutorBounds bounds_;
  Descriptor signals_;
  SeccompSupervisor seccomp_;
  ProcessTree tree_{getpid()};
  std::set<pid_t> demoted_sessions_;
  bool stopped_ = false;
  /// When the commands got SIGTERM, and when to check next whether they have exited.
  std::optional<TimePoint> ending_since_;
  TimePoint next_exit_check_ = TimePoint::max();
  TimePoint next_check_ = Clock::now() + time_between_checks;
  std::optional<int> status_;
  std::optional<std::string> failure_;
};

// The worker may be gone, or have stopped reading.
void tell_failure(const std::string& text) {
  send(supervisor_socket, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  pollfd output{STDERR_FILENO, POLLOUT, 0};
  if (poll(&output, 1, 1000) == 1) std::fprintf(stderr, "\n%s\n", text.c_str());
}

[[noreturn]] void end_with(int status) {
  if (WIFSIGNALED(status)) {
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t only;
    sigfillset(&only);
    sigdelset(&only, WTERMSIG(status));
    sigprocmask(SIG_SETMASK, &only, nullptr);
    raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

// Nothing that the supervisor holds, or that the worker inherited, may get into the sandbox.
void become_executor(const ExecutorSetup& setup, const fs::path& scratch, int seccomp_descriptor) {
  dup2(seccomp_descriptor, supervisor_socket);
  const Descriptor seccomp_socket(supervisor_socket);
  closefrom(supervisor_socket + 1);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  prepare_executor(setup, scratch);
  if (setup.sandbox) send_to_seccomp_supervisor(seccomp_socket, enter_sandbox(setup, scratch));
}

}  // namespace

void run_under_supervisor(const ExecutorSetup& setup, const std::function<void()>& serve) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE}) sigaddset(&watched, signal);
  sigprocmask(SIG_BLOCK, &watched, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  // We must outlive the worker to clean up, even if someone has stopped us.
  prctl(PR_SET_PDEATHSIG, SIGCONT);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);

  int status = 0;
  {
    const Scratch scratch(setup.scratches);
    Descriptor signals(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals) throw_errno("watch for signals");
    SocketPair seccomp_sockets;
    CommandTable::instance();  // made before the fork, so that both processes share it
    const pid_t supervisor_id = getpid();
    const pid_t executor = fork();
    if (executor < 0) throw_errno("start an executor");
    if (executor == 0) {
      try {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != supervisor_id) _exit(1);
        become_executor(setup, scratch.path(), seccomp_sockets.theirs.get());
        serve();
      } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
      }
      _exit(1);
    }
    close(executor_socket);
    seccomp_sockets.theirs = Descriptor();
    Supervisor supervisor(setup, executor, scratch.path(), std::move(signals),
                          std::move(seccomp_sockets.ours));
    status = supervisor.run();
    if (const auto& failure = supervisor.failure()) tell_failure(*failure);
  }
  end_with(status);
}

}  // namespace dicemill
