#pragma once

#include <thread>

#include "common/base/clock.hpp"

namespace dicemill {

/// Asks until the condition holds; false if it never does. For what gives no event to wait on.
bool eventually(const auto& condition, Duration patience = std::chrono::seconds(30)) {
  const TimePoint deadline = Clock::now() + patience;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace dicemill
