#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What the broker publishes. Rates are in items per second.

namespace dicemill::wire {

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
  double load = 0;
  /// Seconds since the broker last heard from it.
  double heartbeat_age = 0;
  std::vector<DeviceStatus> devices;
  /// The cores that its host spends on what is not the farm's work.
  double foreign_load = 0;
  /// That of the device whose state it shows.
  std::string reason;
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
};

/// The whole farm, so that a subscriber who missed any needs only the next.
struct Snapshot {
  /// Counts all that the broker has published since it started; a gap means a loss.
  std::uint64_t sequence = 0;
  /// The broker's.
  std::string version;
  std::vector<WorkerStatus> workers;
  std::vector<JobStatus> jobs;
};

struct Happening {
  std::uint64_t sequence = 0;
  /// "join", "leave", "crash", "yield", "return" or "set_aside" of a worker; "open" or "close" of a
  /// job.
  std::string event;
  std::string name;
  std::string detail;
};

inline constexpr std::string_view snapshot_topic = "load";
inline constexpr std::string_view happening_topic = "event";

}  // namespace dicemill::wire
