#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/range.hpp"
#include "common/protocol/messages/files.hpp"
#include "common/protocol/telemetry.hpp"

// What a submitter and the broker say to each other.

namespace dicemill::wire {

// From a submitter.

struct OpenJob {
  JobId job = 0;
  std::string name;
  /// A range gives the same bytes on every device, so a share of each device's work is checked.
  bool audited = false;
  /// Its items have side effects. None is duplicated, or run again unless its worker is lost.
  bool once = false;
  /// How often an item that fails is tried again before it fails the job. A submitter whose items
  /// run once does that itself; if it does, they may be killed when a worker yields for long.
  std::uint64_t retries = 1;
  /// The submitter wants to hear where the devices' time goes.
  bool accounted = false;
  /// If its items run once: a random number by which the job outlasts sessions; 0 for none.
  std::uint64_t key = 0;
  /// It was opened under this key before, so workers may have some of its items.
  bool resumed = false;
  /// Then, the batches that were not finished. Nothing runs until each is submitted again.
  std::vector<BatchId> batches;
  /// Another process may resume it if this one is killed.
  bool outlives_submitter = false;
};

struct AddVariant {
  JobId job = 0;
  std::vector<std::string> needs;
  std::vector<FileRef> files;
  /// A device runs as many leases at once as it has threads, instead of one on all of them.
  bool per_core = false;
};

inline bool meets(const std::vector<std::string>& tags, const std::vector<std::string>& needs) {
  return std::all_of(needs.begin(), needs.end(), [&](const std::string& need) {
    return std::find(tags.begin(), tags.end(), need) != tags.end();
  });
}

struct Submit {
  JobId job = 0;
  BatchId batch = 0;
  std::string payload;
  std::uint64_t items = 0;
  std::uint64_t largest_range = 0;
  std::vector<Range> done;
  /// None, or one for each item, which only the device that runs that item gets.
  std::vector<std::string> inputs;
};

/// Credit: the submitter has used results of this `weight`, so the broker may send as much more.
struct ResultsTaken {
  JobId job = 0;
  std::uint64_t weight = 0;
};

/// For those who watch the farm.
struct JobProgress {
  JobId job = 0;
  JobOutlook outlook;
};

/// From a submitter to the broker, and from there to workers.
struct CloseJob {
  JobId job = 0;
};

/// The submitter has found a result of this device wrong.
struct Distrust {
  JobId job = 0;
  std::string worker;
  std::string device;
};

/// Pauses, unpauses or drains workers, or cancels jobs. The broker passes it on to those workers.
struct Steer {
  /// "pause", "unpause", "drain" or "cancel".
  std::string action;
  /// A worker's or a job's name, or a job's number in `status`.
  std::string name;
  /// How long a pause lasts; 0 for no end.
  double seconds = 0;
};

// To a submitter.

/// The answer to a Steer.
struct Steered {
  /// Why nothing was done; empty if it was.
  std::string error;
};

/// Someone has cancelled the job, which is over.
struct JobCancelled {
  JobId job = 0;
};

struct Pool {
  std::vector<std::vector<std::string>> device_tags;
};

struct Result {
  JobId job = 0;
  BatchId batch = 0;
  Range range;
  std::string result;
  std::string worker;
  std::string device;
  double seconds = 0;
  /// The range is part of this device's audited share: the submitter sees to it that it is checked.
  bool audit = false;
  /// Another device has or will get exactly this range, and its result may follow.
  bool twin = false;
  /// Only if its items run once: how their executor died, in place of a result.
  std::string failure;
};

/// What a result counts for against a job's credit: about the memory that it takes.
inline std::uint64_t weight(const std::string& result) { return result.size() + 256; }

struct ItemFailed {
  JobId job = 0;
  BatchId batch = 0;
  std::uint64_t item = 0;
  std::string worker;
  std::string device;
  std::string cause;
};

struct DeviceRefused {
  JobId job = 0;
  std::string worker;
  std::string device;
  std::string reason;
};

struct Notice {
  JobId job = 0;
  std::string text;
};

}  // namespace dicemill::wire
