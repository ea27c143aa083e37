#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/versions.hpp"

// What the broker publishes; docs/reference/telemetry.md is its manual. Rates are in items per
// second, and times of day in seconds since 1970 by the broker's clock. All text comes from other
// people.

namespace dicemill::wire {

/// What a worker measures of its machine, or of the part that it is confined to. All is 0 until it
/// has told the broker.
struct HostLoad {
  std::uint64_t cores = 0;
  /// Hardware threads. Loads count busy ones, over the last second or so.
  std::uint64_t cpus = 0;
  /// Of the farm's work, and of everything else.
  double own_load = 0;
  double foreign_load = 0;
  /// In bytes.
  std::uint64_t memory_total = 0;
  std::uint64_t memory_available = 0;
  /// An IP address. The broker puts in the one that it sees, unless that is its loopback.
  std::string address;
};

struct DeviceStatus {
  std::string id;
  std::string name;
  std::vector<std::string> tags;
  std::uint64_t threads = 0;
  /// "working", "loading", "idle", "yielding", "paused", "draining" or "set_aside".
  std::string state;
  /// The name of the job that it works on or loads.
  std::string job;
  double rate = 0;
  std::uint64_t items_done = 0;
  /// Those of its threads that the farm may use now.
  std::uint64_t threads_lent = 0;
  /// Why it is not working, or not with all its threads.
  std::string reason;
};

struct WorkerStatus {
  std::string name;
  /// That of its busiest device.
  std::string state;
  bool dedicated = false;
  /// The kernel's average over a minute.
  double load = 0;
  /// Seconds since the broker last heard from it.
  double heartbeat_age = 0;
  std::vector<DeviceStatus> devices;
  /// That of the device whose state it shows.
  std::string reason;
  /// Of all its devices.
  double rate = 0;
  /// The same for all workers of one machine; empty if unknown.
  std::string machine;
  HostLoad host;
  std::string version = std::string(first_release);
};

struct Figure {
  std::string name;
  double value = 0;
  double error = 0;
};

/// What a submitter says of its job; the broker only passes it on.
struct JobOutlook {
  static constexpr std::size_t most_estimates = 8;

  /// Whether its end is in sight. If not, the next two mean nothing.
  bool foreseen = false;
  /// From 0 to 1.
  double fraction = 0;
  double seconds_left = 0;
  /// One short line, such as "price 8.3512 ± 0.0021" or "812 lines, 2 failed"; may be empty.
  std::string summary;
  std::vector<Figure> estimates;
};

struct JobStatus {
  std::uint64_t id = 0;
  std::string name;
  /// "running" or "waiting".
  std::string state;
  /// Why it waits.
  std::string reason;
  double seconds = 0;
  std::uint64_t items_done = 0;
  /// Of the batches submitted so far.
  std::uint64_t items_left = 0;
  std::uint64_t devices = 0;
  double rate = 0;
  /// Done a second time: audits, and duplicates that lost.
  std::uint64_t items_repeated = 0;
  JobOutlook outlook;
  /// Whose it is; empty if unknown.
  std::string person = {};
  /// Its submitter's.
  std::string version = std::string(first_release);
  /// Its id, if the sampler service runs it.
  std::string kept_job = {};
};

/// What the sampler service keeps.
struct ServiceStatus {
  std::uint64_t waiting = 0;
  std::uint64_t running = 0;
  /// Jobs that have ended, and that nobody has fetched.
  std::uint64_t unfetched = 0;
  /// The bytes that it may not drop, and how many it has room for.
  std::uint64_t bytes_needed = 0;
  std::uint64_t bytes_allowed = 0;
  /// Empty if no service is connected.
  std::string version = {};
};

struct Event {
  std::uint64_t sequence = 0;
  /// "join", "leave", "crash", "yield", "return" or "set_aside" of a worker; "open", "reassign" or
  /// "close" of a job.
  std::string event;
  std::string name;
  std::string detail;
  double time = 0;
};

/// The whole farm, so that a subscriber who missed any needs only the next.
struct Snapshot {
  /// Counts all that the broker has published since it started; a gap means a loss.
  std::uint64_t sequence = 0;
  /// The broker's.
  std::string version;
  std::vector<WorkerStatus> workers;
  std::vector<JobStatus> jobs;
  /// The last 50 that were published, the oldest first.
  std::vector<Event> events;
  double time = 0;
  ServiceStatus sampler = {};
};

inline constexpr std::string_view snapshot_topic = "load";
inline constexpr std::string_view happening_topic = "event";

}  // namespace dicemill::wire
