#pragma once

#include <map>
#include <vector>

#include "broker/scheduler/actions.hpp"
#include "broker/telemetry/device_timeline.hpp"

namespace dicemill {

/// Tells the submitters that ask for it where the devices' time went. It changes nothing in the
/// farm. After most events it looks only at the workers involved; it looks at all of them only at a
/// tick and when a batch starts or ends.
class TimeTracker {
 public:
  TimeTracker(const FarmState& farm, ActionQueue& actions) : farm_(farm), actions_(actions) {}

  // Call these before the DeviceManager acts on a worker's message.
  void heard_from(const PeerId& worker);
  void lease_done(const PeerId& worker, const wire::LeaseDone& report);

  /// After each event, when its actions are known.
  void end_step(bool is_tick);

 private:
  struct TrackedDevice {
    DeviceTimeline timeline;
    /// The threads that its leases run on. A draining device lends none, but still uses them.
    std::uint64_t threads = 0;
    /// A device counts only once the job has a variant for it, but then from the start.
    bool fits = false;
  };
  struct TrackedJob {
    TimePoint opened;
    SubmitterState submitter;
    /// The oldest open batch or, if `is_between_batches`, the lowest number that it may get.
    wire::BatchId batch = 0;
    bool is_between_batches = true;
    std::map<DeviceKey, TrackedDevice> devices;
    std::vector<wire::TimeSpan> unsent;
  };

  [[nodiscard]] double age_of(const TrackedJob& tracked) const {
    return in_seconds(farm_.now - tracked.opened);
  }
  void track_new_jobs();
  void note_affected_workers(bool is_tick);
  void follow_batches(wire::JobId id, TrackedJob& tracked);
  void follow_worker(wire::JobId id, TrackedJob& tracked, const PeerId& worker);
  void follow_device(wire::JobId id, TrackedJob& tracked, const DeviceState& device);
  void cut_long_spans(TrackedJob& tracked);
  void close_timeline(TrackedJob& tracked, TrackedDevice& entry, bool has_left);
  void report_spans(TrackedJob& tracked, bool is_last);

  const FarmState& farm_;
  ActionQueue& actions_;
  wire::JobId last_job_seen_ = 0;
  std::map<wire::JobId, TrackedJob> tracked_;
  /// The workers whose devices the current event may have changed.
  std::vector<PeerId> affected_;
};

}  // namespace dicemill
