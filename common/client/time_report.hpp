#pragma once

#include "common/base/clock.hpp"
#include "common/protocol/messages/accounts.hpp"

namespace dicemill {

/// Some of an accounted job's device time.
struct TimeReport {
  /// When we opened the job, or opened it again with a new broker: the spans count from then.
  TimePoint opened;
  wire::TimeSpent spent;
};

}  // namespace dicemill
