#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "broker/backlog.hpp"
#include "broker/pace.hpp"
#include "protocol/listener.hpp"
#include "protocol/messages.hpp"

// All that a broker knows. None of it is precious: peers say it again after a restart.

namespace dicemill {

struct PeerState {
  /// What its key proves, and what it said that it is.
  Role token_role = Role::watch;
  wire::Hello hello;
  TimePoint heard;
  double load = 0;
  /// A message to it was lost, so its session cannot go on.
  bool unreachable = false;
};

/// A worker, and the id of one of its devices.
using DeviceKey = std::pair<PeerId, std::string>;

struct LeaseState {
  wire::JobId job = 0;
  wire::BatchId batch = 0;
  Piece piece;
};

struct DeviceState {
  wire::AddDevice description;
  /// In the order in which the device runs them.
  std::map<wire::LeaseId, LeaseState> leases;
  std::uint64_t items_done = 0;
};

/// Where one device stands with one job.
struct Assignment {
  enum class Stage { loading, ready, refused };
  Stage stage = Stage::loading;
  Pace pace;
  wire::LeaseId last_lease = 0;
};

struct BatchState {
  std::string payload;
  std::uint64_t largest_range = 0;
  Backlog backlog;
  /// Leased or not.
  std::uint64_t items_left = 0;
  /// The workers that have the payload.
  std::set<PeerId> holders;
};

struct JobState {
  /// A submitter that does not take its results gets no more once this much is waiting.
  static constexpr std::uint64_t result_window = std::uint64_t{16} << 20U;

  [[nodiscard]] bool is_backed_up() const { return untaken_weight >= result_window; }

  PeerId submitter;
  wire::JobId submitted_as = 0;
  std::string name;
  TimePoint opened;
  std::vector<wire::AddVariant> variants;
  std::map<wire::BatchId, BatchState> batches;
  std::map<DeviceKey, Assignment> assignments;
  std::uint64_t items_done = 0;
  std::uint64_t untaken_weight = 0;
  /// Devices load a job only once it has had a batch, when its first variants are all known.
  bool started = false;
  /// Its submitter's connection has closed.
  bool orphaned = false;
};

struct FarmState {
  std::map<PeerId, PeerState> peers;
  std::map<DeviceKey, DeviceState> devices;
  std::map<wire::JobId, JobState> jobs;
};

/// The farm as `status` and `watch` show it.
wire::Snapshot describe_farm(const FarmState& farm, TimePoint now);

}  // namespace dicemill
