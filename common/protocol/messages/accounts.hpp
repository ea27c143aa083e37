#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/protocol/messages/basics.hpp"

// What the broker tells the submitter of an `accounted` job; see docs/reference/ledger.md.

namespace dicemill::wire {

/// A stretch of one device's time.
struct TimeSpan {
  std::string worker;
  std::string device;
  std::uint64_t threads = 1;
  /// It belongs to the job's first batch with this number or a higher one, which may be yet to
  /// come.
  BatchId batch = 0;
  /// Since the job was opened, in seconds on the broker's clock.
  double begin = 0;
  double end = 0;
  /// For each TimeKind. They add up to its length.
  std::vector<double> seconds;
  /// The device was the first to get the range with which the batch ended.
  bool held_up = false;
  /// The device left the farm at its end.
  bool left = false;
};

/// Each device's spans come in order, and with no gap while it is in the farm.
struct TimeSpent {
  JobId job = 0;
  std::vector<TimeSpan> spans;
  /// The job is over.
  bool last = false;
};

}  // namespace dicemill::wire
