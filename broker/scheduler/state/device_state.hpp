#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>

#include "broker/scheduler/state/lease_table.hpp"
#include "common/protocol/transport/listener.hpp"

namespace dicemill {

/// Identifies a device within its worker's session.
struct DeviceKey {
  bool operator==(const DeviceKey&) const = default;
  bool operator<(const DeviceKey& other) const {
    const int order = worker.compare(other.worker);
    return order != 0 ? order < 0 : device < other.device;
  }

  PeerId worker;
  std::string device;
};

/// The name of a worker and the id of its device. Unlike a DeviceKey, it outlasts the session.
using DeviceName = std::pair<std::string, std::string>;

/// One person's part in a FairQueue.
struct PersonShare {
  /// The device time that all their jobs have had, as in an Assignment.
  double seconds_used = 0;
  /// The `seconds_used` of their job that was served last.
  double clock = 0;
};

/// How a device's time has been shared. It outlasts jobs, so that nobody gains by many short ones.
struct FairQueue {
  std::map<std::string, PersonShare> people;
  /// The `seconds_used` of the person who was served last.
  double clock = 0;
};

/// A worker's CPU, or one of its GPUs.
struct DeviceState {
  /// False while its worker is paused or yields to the machine's owner.
  [[nodiscard]] bool is_lent() const { return availability.threads > 0; }
  [[nodiscard]] const std::string& worker_name() const { return name.first; }

  DeviceKey key;
  DeviceName name;
  wire::AddDevice description;
  wire::Availability availability;
  DeviceLeases leases;
  /// Whole-device jobs have one [0] and per-core jobs another [1], since the two kinds run side by
  /// side.
  std::array<FairQueue, 2> queues{};
  std::uint64_t items_done = 0;
};

}  // namespace dicemill
