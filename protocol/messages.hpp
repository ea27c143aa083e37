#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/range.hpp"
#include "protocol/telemetry.hpp"
#include "protocol/token.hpp"

// Everything that peers say to each other; docs/protocol.md has the dialogue. A submitter numbers
// its own jobs; the broker gives workers other numbers, which are unique in the farm.

namespace dicemill::wire {

using JobId = std::uint64_t;
using BatchId = std::uint64_t;
using LeaseId = std::uint64_t;

inline constexpr std::uint64_t version = 2;

/// The limit on a batch's payload, and on a range's result.
inline constexpr std::size_t largest_blob = std::size_t{250} << 20U;
inline constexpr std::size_t most_inputs = std::size_t{1} << 20U;
/// The limit on a name or a tag.
inline constexpr std::size_t longest_name = 255;
/// Files and large messages travel in pieces of this size, so that none holds up a connection.
inline constexpr std::size_t chunk_size = std::size_t{256} << 10U;

// Sessions.

struct Hello {
  /// What the peer wants to be: its token's role, or `watch`.
  Role role = Role::watch;
  /// Random, and kept across reconnections, so that a new session replaces the peer's old one.
  std::uint64_t instance = 0;
  std::string name;
  bool dedicated = false;
  /// The same for all workers under one running kernel, containers included; empty if unknown.
  std::string host;
  /// It takes Parts in streams and compressed, and answers them.
  bool streams = false;
};

struct Welcome {
  /// A worker's name, made unique in the farm.
  std::string name;
  /// Both sides send a Heartbeat this often, and give up on a peer that is silent for the timeout.
  std::uint64_t heartbeat_ms = 0;
  std::uint64_t timeout_ms = 0;
};

struct Heartbeat {
  /// The sending host's load average over a minute.
  double load = 0;
  /// The cores that a worker's host spends on what is not the farm's work.
  double foreign_load = 0;
};

struct Goodbye {};

/// The broker has no session for this connection: start a new one.
struct Rejoin {};

/// Ends a session for good.
struct Refusal {
  std::string reason;
};

/// A piece of an encoded message.
struct Part {
  std::string bytes;
  bool last = false;
  /// Parts of different streams may interleave. Each but those of stream 0 gets a PartTaken.
  std::uint64_t stream = 0;
  bool compressed = false;
  /// The rest of the message will not come, since its job is over.
  bool abandoned = false;
};

struct PartTaken {};

struct StatusQuery {};

// From a submitter.

struct FileRef {
  /// A relative path that stays inside its folder.
  std::string name;
  std::string hash;
  std::uint64_t size = 0;
  bool executable = false;
};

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
};

struct AddVariant {
  JobId job = 0;
  std::vector<std::string> needs;
  std::vector<FileRef> files;
  /// A device runs as many leases at once as it has threads, instead of one on all of them.
  bool per_core = false;
};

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

// To a worker, and from there to its executors.

struct LoadJob {
  JobId job = 0;
  std::string device;
  std::vector<FileRef> files;
  bool per_core = false;
  /// As in the OpenJob.
  bool once = false;
  std::uint64_t retries = 1;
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
};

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
};

// Channels.

/// Such as "results", "mode", "latency".
struct Hint {
  std::string channel;
  std::string key;
  std::string value;
  bool operator==(const Hint&) const = default;
};

/// From a submitter. Replaces the job's earlier hints of the same source.
struct SetHints {
  JobId job = 0;
  /// Otherwise they are from code.
  bool from_job_file = false;
  std::vector<Hint> hints;
};

/// To a job's submitter and workers: those that are not defaults.
struct HintsInForce {
  JobId job = 0;
  std::vector<Hint> hints;
  /// Some job of the farm has a latency channel, so queues are to be kept short.
  bool gentle = false;
  /// It answers an OpenJob or a SetHints.
  bool answer = false;
};

struct TuneRule {
  /// A shell's pattern for the names of jobs.
  std::string jobs;
  /// The value "unset" removes the rule.
  Hint hint;
};

/// Adds rules, each of which beats all before it. With none it only asks, as any peer may.
struct Tune {
  std::vector<TuneRule> rules;
};

struct HintStatus {
  JobId job = 0;
  std::string name;
  Hint hint;
  /// "default", "code", "job file" or "tune".
  std::string source;
  /// The pattern of the rule, if it is from one.
  std::string rule;
};

/// The answer to a Tune.
struct Tuning {
  /// Why nothing was done; empty if it was.
  std::string error;
  std::vector<TuneRule> rules;
  std::vector<HintStatus> values;
};

// Files: the broker asks a submitter, and a worker asks the broker.

struct FileWanted {
  JobId job = 0;
  std::string hash;
  std::uint64_t offset = 0;
  /// The chunk may come compressed.
  bool compress = false;
};

struct FileChunk {
  JobId job = 0;
  std::string hash;
  std::uint64_t offset = 0;
  std::string bytes;
  bool compressed = false;
};

using Message =
    std::variant<Hello, Welcome, Heartbeat, Goodbye, Rejoin, Refusal, Part, StatusQuery, OpenJob,
                 AddVariant, Submit, ResultsTaken, CloseJob, Pool, Result, ItemFailed,
                 DeviceRefused, Notice, LoadJob, OpenBatch, Lease, CloseBatch, AddDevice, JobLoaded,
                 JobRefused, LeaseDone, LeaseReturned, LeaseCrashed, FileWanted, FileChunk,
                 Snapshot, Happening, Distrust, Steer, Steered, JobCancelled, Revoke, Availability,
                 Usage, PartTaken, SetHints, HintsInForce, Tune, Tuning>;

}  // namespace dicemill::wire
