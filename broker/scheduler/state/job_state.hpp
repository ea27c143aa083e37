#pragma once

#include <deque>
#include <optional>

#include "broker/scheduler/state/assignments.hpp"
#include "broker/scheduler/state/batch_queue.hpp"
#include "common/protocol/hints.hpp"

namespace dicemill {

/// Identifies a peer's process. Unlike a PeerId, it stays the same when the peer reconnects.
using Instance = std::uint64_t;

/// How often the farm may run an item of a job.
enum class DeliveryMode {
  /// Any number of times: a late range is duplicated, and one that crashed is tried again.
  repeatable,
  /// The same, and some ranges run twice on purpose, so that the submitter can compare results.
  audited,
  /// The items have side effects. One runs again only if its worker is lost.
  at_most_once,
  /// The same, and this still holds when sessions end or the broker restarts. See Recovery.
  recoverable,
};

/// A job's submitter.
struct SubmitterState {
  /// Empty while a recoverable job waits for its submitter to come back.
  PeerId peer;
  Instance instance = 0;
  /// The submitter's own number for the job.
  wire::JobId job = 0;
  bool is_disconnected = false;
  bool wants_time_reports = false;
  /// The weight of the results that it was sent and has not acknowledged.
  std::uint64_t untaken_weight = 0;
  /// As in its Hello.
  std::string person = {};
  std::string version = {};
  std::string kept_job = {};
};

/// What Recovery knows of a recoverable job.
struct RecoveryState {
  struct Reservation {
    wire::BatchId batch = 0;
    Range range;
  };
  /// A result that the submitter has yet to take, and the lease that its worker keeps until then.
  struct UntakenResult {
    std::uint64_t weight = 0;
    PeerId worker;
    wire::LeaseId lease = 0;
  };

  /// Identifies the job to every broker and in every session.
  std::uint64_t key = 0;
  bool outlives_submitter = false;
  /// While it has no submitter: how much longer the job is kept.
  std::optional<Duration> time_left;

  /// A resumed job gets no leases until these batches have been submitted again, and these
  /// workers have said which of its items they have.
  std::set<wire::BatchId> missing_batches;
  std::set<Instance> awaited_workers;
  /// The serial number of the AskClaims that each worker has yet to answer.
  std::map<Instance, std::uint64_t> open_questions;
  /// The ranges that absent workers had. They are neither leased nor in a backlog.
  std::multimap<Instance, Reservation> reserved;

  std::deque<UntakenResult> untaken;
  /// The weight that the submitter has acknowledged beyond the last whole result.
  std::uint64_t credit = 0;
};

/// The ranges that may be worth a duplicate, as of the last scan of the job's leases.
struct StragglerCache {
  struct Entry {
    wire::BatchId batch = 0;
    std::uint64_t first_item = 0;
    double gain = 0;
  };

  /// Sorted by batch, and then with the largest gain first.
  std::deque<Entry> late;
  /// Those of them that are long overdue.
  std::deque<Entry> stuck;
  TimePoint next_scan;
};

/// Where a device could put another lease of a job.
enum class Vacancy { none, in_queue, free_slot };

struct JobState {
  [[nodiscard]] bool runs_once() const {
    return delivery == DeliveryMode::at_most_once || is_recoverable();
  }
  [[nodiscard]] bool is_recoverable() const { return delivery == DeliveryMode::recoverable; }
  [[nodiscard]] bool is_urgent() const { return wants_latency(hints.in_force.tasks); }
  /// Whether its submitter has so many results to take that it should get no more.
  [[nodiscard]] bool is_backed_up() const {
    return submitter.untaken_weight >= result_window(hints.in_force.results);
  }
  /// Whether it gets no leases now, whatever its devices could do.
  [[nodiscard]] bool is_blocked() const {
    return submitter.is_disconnected || halt || is_backed_up() ||
           !recovery.missing_batches.empty() || !recovery.awaited_workers.empty();
  }
  /// Of the variants that fit the device, the one with the most needs; null if none fits.
  [[nodiscard]] const wire::AddVariant* variant_for(const DeviceState& device) const;

  // What was asked for.
  wire::JobId id = 0;
  std::string name;
  TimePoint opened;
  DeliveryMode delivery = DeliveryMode::repeatable;
  std::uint64_t retries = 1;
  SubmitterState submitter;
  std::vector<wire::AddVariant> variants;
  struct {
    Channels from_code;
    Channels from_file;
    /// Without those that have their default values.
    Channels in_force;
  } hints;
  std::optional<wire::HaltJob> halt;

  // Its work, and where that can run.
  BatchQueue batches;
  Assignments assignments;
  /// The devices that have returned a wrong result of this job.
  std::set<DeviceName> distrusted;
  RecoveryState recovery;

  // What saves the LeaseAllocator from searching.
  StragglerCache stragglers;
  /// No device has a better vacancy for this job.
  Vacancy best_vacancy = Vacancy::none;

  // What people are told of it.
  struct {
    std::uint64_t items_done = 0;
    std::uint64_t items_repeated = 0;
    TimePoint last_result;
    wire::JobOutlook outlook;
  } progress;
  struct {
    /// When it last had a device to run on, and whether its submitter knows that it has none now.
    TimePoint last_runnable;
    bool told_of_wait = false;
    bool told_of_versions = false;
    /// How many items were taken from each worker, by its name, since that was last published.
    std::map<std::string, std::uint64_t> reassigned;
    TimePoint reassignments_published;
  } notices;
};

}  // namespace dicemill
