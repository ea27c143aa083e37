#pragma once

#include <map>
#include <set>

#include "broker/scheduler/state/backlog.hpp"
#include "broker/scheduler/state/device_state.hpp"

namespace dicemill {

/// How often, and where, one item has crashed an executor.
struct CrashRecord {
  std::uint64_t crashes = 0;
  std::set<DeviceKey> devices;
  /// The same, but only of proven devices: those that had finished other items of the job.
  std::uint64_t proven_crashes = 0;
  std::set<DeviceKey> proven_devices;
};

struct BatchState {
  std::string payload;
  std::vector<std::string> inputs;
  std::uint64_t largest_range = 0;
  Backlog backlog;
  /// The items that have no result yet, whether they are leased or not.
  std::uint64_t items_left = 0;
  /// These stay out of the backlog, since not every device may try them again.
  std::map<std::uint64_t, CrashRecord> crashed_items;
  std::set<PeerId> workers_with_payload;
};

/// The unfinished batches of a job, the oldest first. It keeps totals over them up to date, so that
/// granting a lease never has to walk all batches.
class BatchQueue {
 public:
  [[nodiscard]] auto begin() const { return batches_.begin(); }
  [[nodiscard]] auto end() const { return batches_.end(); }
  [[nodiscard]] bool empty() const { return batches_.empty(); }
  [[nodiscard]] bool contains(wire::BatchId id) const { return batches_.contains(id); }
  [[nodiscard]] const BatchState& at(wire::BatchId id) const { return batches_.at(id); }
  /// The queue must not be empty.
  [[nodiscard]] wire::BatchId oldest() const { return batches_.begin()->first; }
  /// Whether it has ever had a batch.
  [[nodiscard]] bool has_started() const { return has_started_; }
  /// The number of items in all backlogs.
  [[nodiscard]] std::uint64_t unleased() const { return unleased_; }
  /// The batches that have a backlog or crashed items.
  [[nodiscard]] const std::set<wire::BatchId>& leasable() const { return leasable_; }

  /// Returns false, and adds nothing, if all its items are done. Ignores a batch that it has.
  bool add(wire::Submit request);
  void erase(wire::BatchId id);

  // These do what the Backlog's functions of the same names do.
  Range take(wire::BatchId id, std::uint64_t wanted);
  bool claim(wire::BatchId id, Range range);
  void give_back(wire::BatchId id, Range range);
  void give_back_in_parts(wire::BatchId id, Range range);

  /// The item must not be in the backlog.
  const CrashRecord& record_crash(wire::BatchId id, std::uint64_t item, const DeviceKey& device,
                                  bool is_proven);
  /// Notes that a range has its result. Returns whether that was the batch's last.
  bool complete(wire::BatchId id, Range range);

  /// Returns true if the batch's payload has yet to be sent to the worker, and notes it as sent.
  bool needs_payload(wire::BatchId id, const PeerId& worker);
  void forget_worker(const PeerId& worker);

 private:
  /// Applies a change to a batch, and brings the totals up to date.
  void update(wire::BatchId id, const auto& change);

  std::map<wire::BatchId, BatchState> batches_;
  std::set<wire::BatchId> leasable_;
  std::uint64_t unleased_ = 0;
  bool has_started_ = false;
};

}  // namespace dicemill
