#include "common/base/os/signals.hpp"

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

}  // namespace dicemill
