#pragma once

#include <deque>
#include <map>
#include <vector>

#include "broker/telemetry/occupancy.hpp"

namespace dicemill {

/// One device's time, as one job sees it, cut into spans. A span is settled once every lease that
/// ran in it has ended. Times are seconds since the job was opened.
class DeviceTimeline {
 public:
  DeviceTimeline(const DeviceState& device, double now);

  /// Accounts for the time up to now. The calls below take effect at that moment.
  void advance(double now);
  /// Of the time that a lease was out, only what its worker measured is work.
  void finish(const wire::LeaseDone& report);
  /// Sets what the device does from now on. The time of a lease that is gone unfinished is wasted.
  void follow(Occupancy occupancy);

  void mark_held_up() { spans_.back().held_up = true; }
  /// Ends the span under way, which belongs to this batch.
  void cut(wire::BatchId batch);
  /// The same if it is long enough. They grow longer while a long lease keeps them unsettled.
  void cut_if_longer(double seconds, wire::BatchId batch);
  /// The job is over, or the device has left.
  void close(wire::BatchId batch, bool has_left);

  void take_settled(std::vector<wire::TimeSpan>& spans);

 private:
  struct OpenSpan {
    double begin = 0;
    double end = 0;
    wire::BatchId batch = 0;
    bool held_up = false;
    bool left = false;
    Times seconds;
    /// The seconds that went to leases which have not ended, and so have no kind yet.
    std::map<wire::LeaseId, double> held;
  };
  struct HeldLease {
    Occupancy::Lease now;
    /// For how long it has had a share.
    double seconds = 0;
  };

  /// The `parts` of its time add up to 1.
  void settle(wire::LeaseId id, const Times& parts);

  DeviceName name_;
  std::uint64_t threads_;
  Times rest_;
  std::map<wire::LeaseId, HeldLease> leases_;
  /// The last is under way.
  std::deque<OpenSpan> spans_;
};

}  // namespace dicemill
