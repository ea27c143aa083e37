#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/range.hpp"
#include "common/protocol/messages/files.hpp"

// What a worker and the broker say to each other.

namespace dicemill::wire {

// To a worker, and from there to its executors.

struct LoadJob {
  JobId job = 0;
  std::string device;
  std::vector<FileRef> files;
  bool per_core = false;
  /// As in the OpenJob.
  bool once = false;
  std::uint64_t retries = 1;
  /// Only for a worker that `keeps`, and a variant that runs per core.
  std::uint64_t key = 0;
};

/// Comes once, before the worker's first lease of that batch.
struct OpenBatch {
  JobId job = 0;
  BatchId batch = 0;
  std::string payload;
};

struct Lease {
  JobId job = 0;
  BatchId batch = 0;
  LeaseId lease = 0;
  std::string device;
  Range range;
  std::vector<std::string> inputs;
  /// Only from a worker to its own executor, in ticks of their common clock. If it is set, each
  /// item gets an answer of its own, and those that have not begun by then are returned.
  std::uint64_t begin_by = 0;
};

/// To a worker: the batch is over. From a submitter: what is left of it is not wanted.
struct CloseBatch {
  JobId job = 0;
  BatchId batch = 0;
};

/// The lease's range is done elsewhere. Its answer is still due, but it may be a LeaseReturned.
struct Revoke {
  JobId job = 0;
  LeaseId lease = 0;
  std::string device;
};

/// The lease is overdue, and holds up other jobs. If it goes on, it should keep its executor to
/// itself, and the leases that wait behind it should be returned.
struct SetApart {
  JobId job = 0;
  LeaseId lease = 0;
  std::string device;
};

// From a worker.

struct AddDevice {
  std::string device;
  std::string name;
  std::vector<std::string> tags;
  /// The fewest items that keep the device busy.
  std::uint64_t threads = 1;
};

/// How much of a device the farm may use now. Until it says otherwise, all of it.
struct Availability {
  std::string device;
  /// With none, the device gets no new job or lease.
  std::uint64_t threads = 0;
  /// With no threads: "yielding", "paused" (from afar), "held" (paused by its owner) or "draining".
  std::string state;
  /// Why it has fewer threads than it could, for `status`.
  std::string reason;
};

/// A worker's use of its host's CPUs. The broker passes it on to that host's other workers that
/// yield, so that none takes a neighbour for the owner, even from another container.
struct Usage {
  /// That of its Hello.
  std::uint64_t instance = 0;
  /// When it was measured, in seconds on the host's CLOCK_MONOTONIC.
  double clock = 0;
  /// All that the worker and its descendants have used so far.
  double cpu_seconds = 0;
  /// The threads that it has work for.
  std::uint64_t wanted = 0;
  /// The CPUs that it computes on.
  std::vector<std::uint64_t> cpus;
  bool dedicated = false;
};

struct JobLoaded {
  JobId job = 0;
  std::string device;
};

/// Also gives back the device's leases of that job.
struct JobRefused {
  JobId job = 0;
  std::string device;
  std::string reason;
};

struct LeaseDone {
  JobId job = 0;
  LeaseId lease = 0;
  std::string device;
  std::string result;
  double seconds = 0;
  /// Only if its items run once: so many at the range's end, but not all, are given back unbegun.
  std::uint64_t items_left = 0;
  /// Besides `seconds`: what it took to set up or start a program first.
  double loading_seconds = 0;
};

/// Given back through no fault of its items.
struct LeaseReturned {
  JobId job = 0;
  LeaseId lease = 0;
  std::string device;
};

/// The executor died while it ran this lease, or a user's program failed.
struct LeaseCrashed {
  JobId job = 0;
  LeaseId lease = 0;
  std::string device;
  std::string cause;
  /// The one that failed, if that is known.
  std::vector<std::uint64_t> item;
  /// Only if its items run once: so many at the range's start, but not all, had ended with this.
  std::uint64_t items_done = 0;
  std::string result;
};

}  // namespace dicemill::wire
