#include "common/base/os/signals.hpp"

#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <csignal>

#include "common/base/error.hpp"

namespace dicemill {

StopSignals::StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // A blocked signal is queued even if it is ignored, which would defeat nohup.
  struct sigaction hangup = {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);

  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("watch for signals");
}

int StopSignals::take() {
  signalfd_siginfo signal{};
  return read(signals_.get(), &signal, sizeof signal) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
}

SignalBlock::SignalBlock() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before_);
}

WriteSignalBlock::WriteSignalBlock() {
  sigemptyset(&blocked_);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&blocked_, signal);
  pthread_sigmask(SIG_BLOCK, &blocked_, &before_);
}

WriteSignalBlock::~WriteSignalBlock() {
  const timespec no_wait{};
  while (sigtimedwait(&blocked_, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

Wakeup::Wakeup() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw_errno("make a descriptor to wait on");
}

void Wakeup::set() const { eventfd_write(event_.get(), 1); }

void Wakeup::clear() const {
  eventfd_t count = 0;
  eventfd_read(event_.get(), &count);
}

}  // namespace dicemill
