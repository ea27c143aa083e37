#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The load of a farm's machines, for programs that are no job of the farm
// (docs/reference/telemetry.md).

namespace dicemill {

/// One machine, however many workers run on it. Its text comes from other people.
struct HostInfo {
  /// That of its first worker.
  std::string name;
  std::vector<std::string> workers;
  /// An IP address, and never any other text; empty if unknown, or shared with another machine.
  std::string address;
  /// "idle", "busy" with others' work, "working" for the farm, "yielding", "paused", "draining",
  /// "silent" or "unmeasured".
  std::string state;
  std::string reason;

  std::uint64_t cores = 0;
  /// Hardware threads. Loads count busy ones, over the last second or so.
  std::uint64_t cpus = 0;
  /// Of the farm's work, and of everything else.
  double own_load = 0;
  double foreign_load = 0;
  /// The cores that nobody uses; none unless it is idle, busy or working.
  std::uint64_t free_slots = 0;
  /// In bytes.
  std::uint64_t memory_total = 0;
  std::uint64_t memory_available = 0;

  [[nodiscard]] bool is_idle() const { return state == "idle"; }
};

struct HostOptions {
  /// A token of any role, or @FILE. Unset: DICEMILL_FARM.
  std::optional<std::string> farm = {};
  bool only_idle = false;
};

/// The farm's machines now, by name. Throws a std::runtime_error whose message is for the user.
std::vector<HostInfo> hosts(const HostOptions& options = {});

/// An Open MPI hostfile of those that have a free slot and an address.
std::string mpi_hostfile(const std::vector<HostInfo>& machines);

}  // namespace dicemill
