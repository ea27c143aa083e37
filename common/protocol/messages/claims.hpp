#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/range.hpp"
#include "common/protocol/messages/basics.hpp"

// How items with side effects outlast a session. A job with a key is the same job to every broker
// and in every session. A worker keeps its leases until they are released, and claims them again.

namespace dicemill::wire {

/// From a worker that has just joined: the jobs of which it has kept something.
struct KeptJobs {
  std::vector<std::uint64_t> keys;
};

/// To a worker: these have ended while it was away.
struct EndedJobs {
  std::vector<std::uint64_t> keys;
};

/// To a worker: the job with this key now has this number. It answers with its Claims.
struct AskClaims {
  JobId job = 0;
  std::uint64_t key = 0;
  /// Comes back with the answer.
  std::uint64_t serial = 0;
};

struct Claim {
  BatchId batch = 0;
  LeaseId lease = 0;
  std::string device;
  Range range;
  /// Its answer follows at once.
  bool has_ended = false;
};

struct Claims {
  JobId job = 0;
  std::uint64_t serial = 0;
  std::vector<Claim> claims;
};

/// To a worker: nobody needs these leases any more. It ends those that still run.
struct Release {
  JobId job = 0;
  std::vector<LeaseId> leases;
};

/// From a worker: the lease keeps only this first part of its range, and the rest was not begun.
struct LeaseShortened {
  JobId job = 0;
  LeaseId lease = 0;
  std::string device;
  Range range;
};

/// From a submitter to the broker, and from there to workers: no more of the job's items begin.
struct HaltJob {
  JobId job = 0;
  /// Those that run are ended too.
  bool terminate = false;
};

/// To a submitter, after the last result of a job that it has halted.
struct JobHalted {
  JobId job = 0;
};

}  // namespace dicemill::wire
