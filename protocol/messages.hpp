#pragma once

#include <variant>

#include "protocol/messages/accounts.hpp"
#include "protocol/messages/channels.hpp"
#include "protocol/messages/files.hpp"
#include "protocol/messages/sessions.hpp"
#include "protocol/messages/submitters.hpp"
#include "protocol/messages/workers.hpp"
#include "protocol/telemetry.hpp"

// Everything that peers say to each other; docs/protocol.md has the dialogue. A submitter numbers
// its own jobs; the broker gives workers other numbers, which are unique in the farm.

namespace dicemill::wire {

using Message =
    std::variant<Hello, Welcome, Heartbeat, Goodbye, Rejoin, Refusal, Part, StatusQuery, OpenJob,
                 AddVariant, Submit, ResultsTaken, CloseJob, Pool, Result, ItemFailed,
                 DeviceRefused, Notice, LoadJob, OpenBatch, Lease, CloseBatch, AddDevice, JobLoaded,
                 JobRefused, LeaseDone, LeaseReturned, LeaseCrashed, FileWanted, FileChunk,
                 Snapshot, Happening, Distrust, Steer, Steered, JobCancelled, Revoke, Availability,
                 Usage, PartTaken, SetHints, HintsInForce, Tune, Tuning, HostLoad, JobProgress,
                 TimeSpent>;

}  // namespace dicemill::wire
