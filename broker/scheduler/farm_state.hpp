#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "broker/scheduler/backlog.hpp"
#include "broker/scheduler/pace.hpp"
#include "common/base/clock.hpp"
#include "common/protocol/hints.hpp"
#include "common/protocol/messages.hpp"
#include "common/protocol/transport/listener.hpp"

// All that a broker knows. Peers say it again after a restart, but for the rules of `tune` and
// the list of holders.

namespace dicemill {

struct PeerState {
  /// What its key proves, and what it said that it is.
  Role token_role = Role::watch;
  wire::Hello hello;
  TimePoint heard;
  wire::Heartbeat heartbeat;
  /// A message to it was lost, so its session cannot go on.
  bool unreachable = false;
  /// The IP address that its connection comes from; empty for our own loopback.
  std::string address;
  wire::HostLoad host;
  TimePoint next_heartbeat;
};

/// A worker, and the id of one of its devices.
using DeviceKey = std::pair<PeerId, std::string>;
/// The same by the worker's name, which outlasts its session.
using DeviceName = std::pair<std::string, std::string>;

struct LeaseState {
  wire::JobId job = 0;
  wire::BatchId batch = 0;
  Range range;
  /// 0 if the device's speed is not known yet.
  double expected_seconds = 0;
  /// Its result is to be checked.
  bool audit = false;
  /// Its range has counted already, and its batch may be gone: the result serves to compare.
  bool spare = false;
  /// It runs beside others, on one core.
  bool per_core = false;
  /// When it was granted or, if it takes the whole device, when its turn came.
  TimePoint began;
  /// Its job's tasks are in latency mode. Such leases have places of their own on a device.
  bool urgent = false;
};

struct DeviceState {
  [[nodiscard]] bool is_lent() const { return availability.threads > 0; }
  [[nodiscard]] std::uint64_t count_leases(bool per_core, bool urgent) const;
  /// The lease that has the whole device now; null if none has.
  [[nodiscard]] const LeaseState* running() const;

  wire::AddDevice description;
  DeviceName name;
  wire::Availability availability;
  /// Those that take the whole device run in this order.
  std::map<wire::LeaseId, LeaseState> leases;
  /// The `seconds_used` at which the last job got its turn here, by `per_core`: the two kinds run
  /// side by side, and the host's kernel shares the device between them.
  std::array<double, 2> turn_clocks{};
  std::uint64_t items_done = 0;
};

/// Where one device stands with one job.
struct Assignment {
  enum class Stage { loading, ready, refused };

  void set_threads(std::uint64_t threads);
  /// Items per second, of the whole device.
  [[nodiscard]] double rate() const { return pace.rate() * static_cast<double>(slots); }

  Stage stage = Stage::loading;
  bool per_core = false;
  /// The worker keeps its leases across sessions.
  bool is_kept = false;
  /// How many leases run at once, and the pace of each.
  std::uint64_t slots = 1;
  Pace pace;
  /// Of the device, with what its leases are expected to take. The job with the least goes next.
  double seconds_used = 0;
  TimePoint last_leased;

  /// The device gets nothing of the job before then.
  TimePoint aside_until;
  std::string aside_because;
  int times_aside = 0;
  int crashes_in_a_row = 0;
  bool told_of_failure = false;

  /// The seconds that audits of its work may still cost. The first comes early, if it is cheap.
  double audit_credit = 0.001;
  std::uint64_t next_audit_size = 1;
  double seconds_auditing_others = 0;

  /// Its part in the job's Capacity.
  double counted_rate = 0;
  std::uint64_t counted_slots = 0;
};

/// A single item on which an executor has died.
struct Suspect {
  std::uint64_t crashes = 0;
  std::set<DeviceKey> victims;
  /// The same, of the devices that had done other items of the job.
  std::uint64_t witnessed_crashes = 0;
  std::set<DeviceKey> witnesses;
};

struct BatchState {
  using Holder = std::pair<DeviceKey, wire::LeaseId>;

  std::string payload;
  std::uint64_t largest_range = 0;
  Backlog backlog;
  /// Leased or not.
  std::uint64_t items_left = 0;
  /// The leases of each range that is out, by its first item. Duplicates have the same bounds.
  std::map<std::uint64_t, std::vector<Holder>> out;
  /// They are not in the backlog, since not every device may have them.
  std::map<std::uint64_t, Suspect> suspects;
  std::set<PeerId> workers_with_payload;
  std::vector<std::string> inputs;
  /// Its part in the job's `unleased`.
  std::uint64_t counted_backlog = 0;
};

/// What a job's devices can do together, so that no lease takes a walk over all of them.
struct Capacity {
  /// After each change of its pace, its threads or its time aside.
  void count(Assignment& assignment, TimePoint now);
  void remove(Assignment& assignment);

  /// Items per second.
  double rate = 0;
  std::uint64_t slots = 0;
  /// No slot is faster.
  double top_rate = 0;
};

/// The ranges that may be worth a duplicate, as of the last look at all that are out.
struct Stragglers {
  struct Entry {
    wire::BatchId batch = 0;
    std::uint64_t first_item = 0;
    double gain = 0;
  };

  /// By batch, and then the most promising first.
  std::deque<Entry> late;
  /// Those of them that are long overdue.
  std::deque<Entry> stuck;
  TimePoint next_look;
};

/// A worker's instance, which outlasts its sessions.
using Instance = std::uint64_t;

/// What lets the items of a job with a key outlast sessions.
struct Custody {
  struct Reservation {
    wire::BatchId batch = 0;
    Range range;
  };
  /// A result that the submitter has yet to take, and the lease that its worker keeps until then.
  struct Untaken {
    std::uint64_t weight = 0;
    PeerId worker;
    wire::LeaseId lease = 0;
  };

  /// 0 if the job has none.
  std::uint64_t key = 0;
  bool outlives_submitter = false;
  /// While it has no submitter: how much longer it is kept.
  std::optional<Duration> patience;

  /// No item is leased until a resumed job has all its batches again, and all holders' claims.
  std::set<wire::BatchId> missing_batches;
  std::set<Instance> awaited;
  /// The serial of the question that each worker has yet to answer.
  std::map<Instance, std::uint64_t> asked;
  /// What absent workers had. It is neither leased nor in a backlog.
  std::multimap<Instance, Reservation> reserved;

  std::deque<Untaken> untaken;
  std::uint64_t credit = 0;
};

enum class Room { none, in_a_queue, free_slot };

struct JobState {
  [[nodiscard]] bool is_backed_up() const {
    return untaken_weight >= result_window(channels.results);
  }
  /// Whether anything but its devices keeps it from getting leases.
  [[nodiscard]] bool is_held() const {
    return orphaned || halt || is_backed_up() || !custody.missing_batches.empty() ||
           !custody.awaited.empty();
  }
  [[nodiscard]] bool is_urgent() const { return wants_latency(channels.tasks); }
  /// The variant that fits these tags with the most needs; null if none fits.
  [[nodiscard]] const wire::AddVariant* variant_for(const std::vector<std::string>& tags) const;
  /// After each change of a batch's backlog or suspects.
  void recount(wire::BatchId batch);
  void erase_batch(wire::BatchId batch);

  /// Empty while a job with a key waits for it to come back.
  PeerId submitter;
  wire::JobId submitted_as = 0;
  std::string name;
  bool audited = false;
  bool once = false;
  std::uint64_t retries = 1;
  TimePoint opened;
  Instance submitter_instance = 0;
  std::vector<wire::AddVariant> variants;
  std::map<wire::BatchId, BatchState> batches;
  std::map<DeviceKey, Assignment> assignments;
  std::set<DeviceName> distrusted;
  std::uint64_t items_done = 0;
  std::uint64_t items_repeated = 0;
  TimePoint last_progress;
  std::uint64_t untaken_weight = 0;
  /// Devices load a job only once it has had a batch, when its first variants are all known.
  bool started = false;
  /// Its submitter's connection has closed.
  bool orphaned = false;
  /// When it last had a device to run on, and whether its submitter knows that it has none since.
  TimePoint last_runnable;
  bool told_of_wait = false;
  bool accounted = false;
  Channels hints_of_code;
  Channels hints_of_file;
  /// The hints in force, but for those that have their default values.
  Channels channels;
  wire::JobOutlook outlook;
  /// The items that were taken from each worker, by its name, since that was last published.
  std::map<std::string, std::uint64_t> reassigned;
  TimePoint told_of_reassignment;
  Custody custody;
  std::optional<wire::HaltJob> halt;
  bool told_of_halt = false;

  /// The items in all backlogs, and the batches that have any, or suspects.
  std::uint64_t unleased = 0;
  std::set<wire::BatchId> leasable;
  Capacity capacity;
  Stragglers stragglers;
  /// The most that any device may have for a lease of it.
  Room room = Room::none;
};

struct FarmState {
  /// Whether a submitter has found the device wrong, in this job or lately in any.
  [[nodiscard]] bool distrusts(const JobState& job, const DeviceState& device) const {
    return job.distrusted.contains(device.name) || distrusted_until.contains(device.name);
  }
  /// Whether the device may get a lease of the job now.
  [[nodiscard]] bool may_run(const JobState& job, const DeviceState& device,
                             const Assignment& assignment) const;
  [[nodiscard]] Instance instance_of(const PeerId& peer) const {
    return peers.at(peer).hello.instance;
  }
  [[nodiscard]] std::vector<Instance> list_holders() const;
  /// For a peer that knows the job by this number.
  [[nodiscard]] wire::HintsInForce hints_for(const JobState& job, wire::JobId number) const {
    return {number, list_hints(job.channels), gentle};
  }

  /// No other worker will ever join, so none is waited for.
  bool is_private = false;
  /// The time of the event at hand.
  TimePoint now;
  std::map<PeerId, PeerState> peers;
  std::map<DeviceKey, DeviceState> devices;
  /// How many devices have each list of tags.
  std::map<std::vector<std::string>, std::size_t> device_kinds;
  std::map<wire::JobId, JobState> jobs;
  std::map<DeviceName, TimePoint> distrusted_until;
  /// The workers that may hold items of jobs with a key; for an absent one, how much longer it is
  /// waited for.
  std::map<Instance, std::optional<Duration>> holders;
  /// Of `tune`, the oldest first.
  std::vector<wire::TuneRule> rules;
  /// Some job has a latency channel.
  bool gentle = false;
  /// How much longer than usual workers now wait between their heartbeats.
  Duration heartbeat_slack{};
};

}  // namespace dicemill
