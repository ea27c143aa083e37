#include "worker/sandbox/keeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/process_tree.hpp"
#include "worker/executor.hpp"
#include "worker/owner/processes.hpp"
#include "worker/sandbox/bounds.hpp"
#include "worker/sandbox/referee.hpp"
#include "worker/sandbox/sandbox.hpp"
#include "worker/sandbox/scratch.hpp"

namespace dicemill {
namespace {

constexpr auto time_between_checks = std::chrono::milliseconds(100);
// Checks that take long, of a large scratch folder for one, are made less often.
constexpr int rests_per_check = 50;

// The kernel shares the processor between sessions first, whatever their processes' priority. It
// takes one such change in 100 ms from ordinary users, so the keeper tries until this is true.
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
    // One call can fill a disk between two checks. This leaves room to pass the bound, and be told.
    const rlimit largest_file{2 * setup.scratch, 2 * setup.scratch};
    setrlimit(RLIMIT_FSIZE, &largest_file);
  }
  if (!setup.idle_priority) return;
  demote_session(getpid());
  setpriority(PRIO_PROCESS, 0, 19);
  const sched_param none{};
  sched_setscheduler(0, SCHED_IDLE, &none);
}

class Keeper {
 public:
  Keeper(const ExecutorSetup& setup, pid_t executor, const fs::path& scratch, Descriptor signals,
         Descriptor line)
      : setup_(setup),
        executor_(executor),
        scratch_(scratch),
        signals_(std::move(signals)),
        referee_(std::move(line), scratch) {}

  /// Returns once nothing is left, with the executor's status from `waitpid`.
  int keep() {
    try {
      while (!status_ && !complaint_ && take_turn()) {
      }
    } catch (const std::exception& error) {
      complaint_ = error.what();
    }
    // Until there is no child, since a process may fork while we list them.
    while (reap()) {
      for (const pid_t process : ProcessTree(getpid()).descendants()) kill(process, SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    // It may have died of passing the largest size of a file.
    if (!complaint_) complaint_ = passed_bound(setup_, {}, scratch_);
    return status_.value_or(0);
  }

  [[nodiscard]] const std::optional<std::string>& complaint() const { return complaint_; }

 private:
  // False if we are to end.
  bool take_turn() {
    const bool checks = setup_.memory != 0 || setup_.scratch != 0 || setup_.idle_priority;
    const auto rest = std::chrono::ceil<std::chrono::milliseconds>(next_check_ - Clock::now());
    std::array<pollfd, 3> sources = {{{keeper_socket, POLLIN, 0},
                                      {signals_.get(), POLLIN, 0},
                                      {referee_.descriptor(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), checks ? std::max(0, static_cast<int>(rest.count())) : -1);
    if (sources[0].revents != 0 && !obey()) return false;
    signalfd_siginfo signal{};
    // A service manager sends SIGTERM to all of a worker's processes, and means it to drain.
    if (read(signals_.get(), &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD &&
        signal.ssi_signo != SIGTERM) {
      return false;
    }
    referee_.serve();
    reap();
    if (checks && Clock::now() >= next_check_) check();
    return true;
  }

  bool obey() {
    KeeperOrder order{};
    if (read(keeper_socket, &order, 1) != 1) return false;
    stopped_ = order == KeeperOrder::stop;
    if (stopped_) {
      stop_all();
    } else {
      for (const pid_t process : tree_.descendants()) kill(process, SIGCONT);
    }
    next_check_ = Clock::now() + time_between_checks;
    return true;
  }

  // Until a listing shows nothing new, since a process may fork while we list them.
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
    complaint_ = passed_bound(setup_, processes, scratch_);
    if (setup_.idle_priority) demote_sessions(processes);
    const std::chrono::microseconds cost(std::clock() - start);
    next_check_ = Clock::now() + std::clamp<Duration>(rests_per_check * cost,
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
  fs::path scratch_;
  Descriptor signals_;
  Referee referee_;
  ProcessTree tree_{getpid()};
  std::set<pid_t> demoted_sessions_;
  bool stopped_ = false;
  TimePoint next_check_ = Clock::now() + time_between_checks;
  std::optional<int> status_;
  std::optional<std::string> complaint_;
};

// The worker may be gone, or have stopped reading.
void say_last(const std::string& text) {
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

// Nothing that the keeper holds, or that the worker inherited, may get into the sandbox.
void become_executor(const ExecutorSetup& setup, const fs::path& scratch, int line) {
  dup2(line, keeper_socket);
  const Descriptor referee(keeper_socket);
  closefrom(keeper_socket + 1);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  prepare_executor(setup, scratch);
  if (setup.sandbox) send_to_referee(referee, enter_sandbox(setup, scratch));
}

}  // namespace

void run_under_keeper(const ExecutorSetup& setup, const std::function<void()>& serve) {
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
    SocketPair line;
    const pid_t keeper_id = getpid();
    const pid_t executor = fork();
    if (executor < 0) throw_errno("start an executor");
    if (executor == 0) {
      try {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != keeper_id) _exit(1);
        become_executor(setup, scratch.path(), line.theirs.get());
        serve();
      } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
      }
      _exit(1);
    }
    close(executor_socket);
    line.theirs = Descriptor();
    Keeper keeper(setup, executor, scratch.path(), std::move(signals), std::move(line.ours));
    status = keeper.keep();
    if (const auto& complaint = keeper.complaint()) say_last(*complaint);
  }
  end_with(status);
}

}  // namespace dicemill
