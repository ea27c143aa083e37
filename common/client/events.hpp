#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "common/base/range.hpp"

// What a submitter hears from its farm.

namespace dicemill {

using JobId = std::uint64_t;
using BatchId = std::uint64_t;

/// Every item of a batch is delivered in exactly one of these.
struct RangeResult {
  JobId job = 0;
  BatchId batch = 0;
  Range range;
  std::string result;
  std::string worker;
  /// The device's id: "cpu", "opencl:0:1".
  std::string device;
  double compute_seconds = 0;
  /// In an audited job: the caller should see to it that this result is checked.
  bool audit = false;
  /// In an audited job: a RepeatedResult for this very range may follow.
  bool twin = false;
  /// In a job whose items run once: how their executor died, in place of a result.
  std::string failure;
};

/// In an audited job, a result that does not count, since its items were delivered before.
struct RepeatedResult {
  JobId job = 0;
  RangeResult repeat;
};

/// Someone has cancelled the job, which is over.
struct JobCancelled {
  JobId job = 0;
};

/// Nothing of a job that we have halted runs any more, and all its results were delivered.
struct JobHalted {
  JobId job = 0;
};

/// One item ended every executor that tried it. The job is over.
struct ItemFailed {
  JobId job = 0;
  BatchId batch = 0;
  std::uint64_t item = 0;
  std::string worker;
  std::string device;
  /// How the executor ended, and the last of what it printed.
  std::string cause;
};

/// A device cannot run this job, and gets no more of it.
struct DeviceRefused {
  JobId job = 0;
  std::string worker;
  std::string device;
  std::string reason;
};

/// The distinct tag sets among the farm's devices, sent on connecting and at each change, so that
/// a submitter builds only the variants that are needed.
struct PoolChanged {
  std::vector<std::vector<std::string>> device_tags;
};

/// Something to tell the user, such as that the broker is silent or that a worker was lost.
struct Notice {
  std::string text;
};

using FarmEvent = std::variant<RangeResult, ItemFailed, DeviceRefused, PoolChanged, Notice,
                               RepeatedResult, JobCancelled, JobHalted>;

}  // namespace dicemill
