#pragma once

#include <csignal>

#include "common/base/os/descriptor.hpp"

namespace dicemill {

/// Turns SIGINT, SIGTERM and SIGHUP into something to poll. Make one before any thread starts:
/// threads inherit the blocked signals, which stay blocked for good. `nohup` still hides SIGHUP.
class StopSignals {
 public:
  StopSignals();

  /// Readable while a signal waits to be taken.
  [[nodiscard]] int descriptor() const { return signals_.get(); }
  /// The next signal that came, or 0. Never waits.
  int take();

 private:
  Descriptor signals_;
};

/// Blocks all signals in this thread for as long as it lives. A thread that is started meanwhile
/// keeps them blocked, and so takes none that are meant for the program that hosts our library.
class SignalBlock {
 public:
  SignalBlock();
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// While it lives, this thread's writes to a closed pipe, or past a limit on a file's size, fail
/// with an error, and do not end the process.
class WriteSignalBlock {
 public:
  WriteSignalBlock();
  WriteSignalBlock(const WriteSignalBlock&) = delete;
  WriteSignalBlock& operator=(const WriteSignalBlock&) = delete;
  ~WriteSignalBlock();

 private:
  sigset_t blocked_{};
  sigset_t before_{};
};

/// A descriptor to poll, by which one thread wakes another.
class Wakeup {
 public:
  Wakeup();

  [[nodiscard]] int descriptor() const { return event_.get(); }
  void set() const;
  void clear() const;

 private:
  Descriptor event_;
};

}  // namespace dicemill
