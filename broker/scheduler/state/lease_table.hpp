#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "common/base/clock.hpp"
#include "common/protocol/messages.hpp"

namespace dicemill {

struct DeviceState;

/// A range of items that one device has been asked to run.
struct LeaseState {
  /// Whether it stands in the line of leases that have the whole device, one after another.
  [[nodiscard]] bool takes_turns() const { return !per_core && !overdue; }

  wire::JobId job = 0;
  wire::BatchId batch = 0;
  Range range;
  /// Its result is to be checked.
  bool audit = false;
  /// Its range is done or cancelled, and its batch may be gone. The result is only for comparison.
  bool redundant = false;

  wire::LeaseId id = 0;
  DeviceState* device = nullptr;
  /// It takes one core and runs beside other leases. Otherwise it takes the whole device.
  bool per_core = false;
  /// Its job's tasks are in latency mode. Such leases have slots of their own on a device.
  bool urgent = false;
  /// It may never end, so others get past it. See overdue.hpp.
  bool overdue = false;
  /// When it was granted or, if it takes the whole device, when the lease before it ended.
  TimePoint began;
  /// 0 if the device's speed is not known yet.
  double expected_seconds = 0;
};

/// The leases of one device, by id. Those that take turns run in this order. Only the
/// LeaseTable changes them.
class DeviceLeases {
 public:
  [[nodiscard]] auto begin() const { return leases_.begin(); }
  [[nodiscard]] auto end() const { return leases_.end(); }
  [[nodiscard]] bool empty() const { return leases_.empty(); }
  [[nodiscard]] std::size_t size() const { return leases_.size(); }
  /// Null if the device does not hold it.
  [[nodiscard]] const LeaseState* find(wire::LeaseId id) const;
  /// For a loop that ends some of them.
  [[nodiscard]] std::vector<LeaseState> copy() const;

  /// The lease that has the whole device now; null if none has.
  [[nodiscard]] const LeaseState* running() const;
  /// False if the lease still waits for its turn.
  [[nodiscard]] bool has_begun(const LeaseState& lease) const {
    return !lease.takes_turns() || &lease == running();
  }

 private:
  friend class LeaseTable;
  void begin_next(TimePoint now);

  std::map<wire::LeaseId, LeaseState> leases_;
};

/// The leases of one range, the oldest first. All have the same bounds.
using LeaseHolders = std::span<const LeaseState* const>;

/// All leases of the farm. Each is listed with its device and, until it is redundant, under its
/// range. A device must outlive its leases.
class LeaseTable {
 public:
  /// Its device must not have a lease with its id yet.
  void add(const LeaseState& lease);
  /// Takes a lease that is in the table, and returns a copy. The device's next lease begins `now`.
  LeaseState remove(const LeaseState& lease, TimePoint now);
  /// The lease must have begun. The device's next lease begins `now`.
  static void mark_overdue(const LeaseState& lease, TimePoint now);
  /// Cuts off the items from `end` on.
  static void shorten(const LeaseState& lease, std::uint64_t end);
  /// Marks the leases that begin within this range as redundant, and returns them.
  std::vector<const LeaseState*> make_redundant(wire::JobId job, wire::BatchId batch, Range range);

  /// Empty if no lease begins at this item.
  [[nodiscard]] LeaseHolders holders(wire::JobId job, wire::BatchId batch,
                                     std::uint64_t first_item) const;
  /// Whether the job has a lease that is not redundant.
  [[nodiscard]] bool has_any(wire::JobId job) const;

 private:
  std::map<std::tuple<wire::JobId, wire::BatchId, std::uint64_t>, std::vector<const LeaseState*>>
      by_range_;
};

}  // namespace dicemill
