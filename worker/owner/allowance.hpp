#pragma once

#include <optional>
#include <string>

#include "worker/owner/machine.hpp"

namespace dicemill {

/// What one device may do now.
struct Allowance {
  /// The threads that the farm may count on; with none, the device takes no new work.
  unsigned threads = 0;
  /// As in an Availability.
  std::string state;
  std::string reason;
  /// Where its executor may run; empty for anywhere.
  Cpus cpus;
  /// If given, its executor is stopped, and its work handed back once that has lasted this long.
  std::optional<Duration> stop_for;
  /// Even work that cannot be done again must then end.
  bool needs_memory = false;
};

}  // namespace dicemill
