#pragma once

#include <csignal>
#include <ctime>
#include <functional>

#include "kernels/portable/fault.h"

namespace dicemill {

/// Watches this thread for as long as it lives.
class Guard {
 public:
  /// Time that the thread spends stopped or waiting for a core does not count against the patience.
  explicit Guard(double patience_seconds);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  /// For a thread that has blocked every signal, and so could not be timed out.
  static void unblock_ticks();

  /// Runs `work`, and cuts it short if it crashes, calls `abandon`, or outlasts the patience
  /// between two calls of `note_progress`. Returns why, or DM_NO_FAULT.
  ///
  /// No destructor runs in what is cut short, so `work` must own nothing and allocate nothing.
  dm_fault run(const std::function<void()>& work) const;

 private:
  stack_t earlier_stack_{};
  timer_t timer_{};
  long allowed_ticks_ = 0;
};

void note_progress();

[[noreturn]] void abandon(dm_fault fault);

}  // namespace dicemill
