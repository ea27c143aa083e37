#pragma once

#include <optional>
#include <variant>

#include "common/protocol/messages/accounts.hpp"
#include "common/protocol/messages/channels.hpp"
#include "common/protocol/messages/claims.hpp"
#include "common/protocol/messages/files.hpp"
#include "common/protocol/messages/service.hpp"
#include "common/protocol/messages/sessions.hpp"
#include "common/protocol/messages/submitters.hpp"
#include "common/protocol/messages/workers.hpp"
#include "common/protocol/telemetry.hpp"

// Everything that peers say to each other; docs/internals/protocol.md has the dialogue. A submitter
// numbers its own jobs; the broker gives workers other numbers, which are unique in the farm.

namespace dicemill::wire {

using Message =
    std::variant<Hello, Welcome, Heartbeat, Goodbye, Rejoin, Refusal, Part, StatusQuery, OpenJob,
                 AddVariant, Submit, ResultsTaken, CloseJob, Pool, Result, ItemFailed,
                 DeviceRefused, Notice, LoadJob, OpenBatch, Lease, CloseBatch, AddDevice, JobLoaded,
                 JobRefused, LeaseDone, LeaseReturned, LeaseCrashed, FileWanted, FileChunk,
                 Snapshot, Event, Distrust, Steer, Steered, JobCancelled, Revoke, Availability,
                 Usage, PartTaken, SetHints, HintsInForce, Tune, Tuning, HostLoad, JobProgress,
                 TimeSpent, KeptJobs, EndedJobs, AskClaims, Claims, Release, LeaseShortened,
                 HaltJob, JobHalted, Serve, Call, Answer, SetApart>;

/// 0 if it is about no job.
inline JobId job_of(const Message& message) {
  return std::visit(
      [](const auto& body) -> JobId {
        if constexpr (requires { body.job; }) return body.job;
        return 0;
      },
      message);
}

inline std::optional<LeaseId> lease_answered_by(const Message& answer) {
  if (const auto* done = std::get_if<LeaseDone>(&answer)) return done->lease;
  if (const auto* returned = std::get_if<LeaseReturned>(&answer)) return returned->lease;
  if (const auto* crashed = std::get_if<LeaseCrashed>(&answer)) return crashed->lease;
  return std::nullopt;
}

}  // namespace dicemill::wire
