#include "kernels/cpu/guard.hpp"

#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <vector>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

// Not SIGVTALRM: ThreadSanitizer holds that back until the thread next calls a library, which a
// model that hangs never does.
constexpr int tick_signal = SIGSYS;

#ifdef __SANITIZE_THREAD__
constexpr int restores_mask = 1;  // it blocks every signal in a handler, whatever we ask for
#else
constexpr int restores_mask = 0;
#endif

struct Watch {
  sigjmp_buf way_out;
  volatile bool is_on;
  volatile bool progressed;
  volatile long idle_ticks;
  long allowed_ticks;
  dm_fault fault;
};

thread_local Watch watch;

void on_tick(int /*signal*/) {
  if (!watch.is_on) return;
  watch.idle_ticks = watch.progressed ? 0 : watch.idle_ticks + 1;
  watch.progressed = false;
  if (watch.idle_ticks >= watch.allowed_ticks) abandon({.kind = DM_TIMEOUT});
}

void on_crash(int signal) {
  if (watch.is_on) abandon({.kind = DM_CRASH, .which = signal});
  std::signal(signal, SIG_DFL);
  raise(signal);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  // Leaving the signal unblocked spares each jump a system call to restore the mask.
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

Guard::Guard(double patience_seconds) {
  // The overflow of a thread's own stack must be handled on another.
  thread_local std::vector<char> spare_stack(1 << 18);
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, &earlier_stack_);
  handle(tick_signal, on_tick);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) handle(signal, on_crash);

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = tick_signal;
  event._sigev_un._tid = gettid();
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) != 0) throw_errno("create a timer");
  const double seconds = std::clamp(patience_seconds / 8, 0.01, 0.125);
  allowed_ticks_ = static_cast<long>(std::min(patience_seconds / seconds, 1e15)) + 1;
  const timespec period{.tv_sec = 0, .tv_nsec = static_cast<long>(seconds * 1e9)};
  const itimerspec setting{.it_interval = period, .it_value = period};
  timer_settime(timer_, 0, &setting, nullptr);
}

Guard::~Guard() {
  timer_delete(timer_);
  sigaltstack(&earlier_stack_, nullptr);
}

void Guard::unblock_ticks() {
  sigset_t ticks;
  sigemptyset(&ticks);
  sigaddset(&ticks, tick_signal);
  pthread_sigmask(SIG_UNBLOCK, &ticks, nullptr);
}

dm_fault Guard::run(const std::function<void()>& work) const {
  watch.allowed_ticks = allowed_ticks_;
  watch.progressed = true;
  watch.fault = {};
  if (sigsetjmp(watch.way_out, restores_mask) == 0) {
    watch.is_on = true;
    work();
  }
  watch.is_on = false;
  return watch.fault;
}

void note_progress() { watch.progressed = true; }

void abandon(dm_fault fault) {
  watch.is_on = false;
  watch.fault = fault;
  siglongjmp(watch.way_out, 1);
}

}  // namespace dicemill
