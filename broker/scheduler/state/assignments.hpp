#pragma once

#include <map>
#include <set>

#include "broker/scheduler/state/device_state.hpp"
#include "broker/scheduler/state/speed_estimate.hpp"

namespace dicemill {

/// One job on one device. What affects the job's Capacity is changed only through Assignments.
class Assignment {
 public:
  enum class Stage { loading, ready, refused };

  explicit Assignment(DeviceState& device) : device_(&device) {}

  [[nodiscard]] DeviceState& device() const { return *device_; }
  /// Whether each lease takes one core, or else the whole device.
  [[nodiscard]] bool per_core() const { return per_core_; }
  /// How many leases run at once.
  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  /// The speed of one slot.
  [[nodiscard]] const SpeedEstimate& speed() const { return speed_; }
  /// Items per second, of the whole device.
  [[nodiscard]] double rate() const { return speed_.rate() * static_cast<double>(slots_); }
  /// A device that is set aside after failures gets no lease of the job.
  [[nodiscard]] bool is_set_aside(TimePoint now) const { return set_aside_until_ > now; }
  [[nodiscard]] FairQueue& queue() const { return device_->queues[per_core_ ? 1 : 0]; }
  /// Counts device time for the job and for its person.
  void charge(double seconds) {
    seconds_used += seconds;
    person->seconds_used += seconds;
  }

  Stage stage = Stage::loading;
  /// The worker keeps the job's leases when its session ends.
  bool keeps_leases = false;

  /// The device time that the job has had, including the expected time of its current leases.
  double seconds_used = 0;
  /// In its `queue`.
  PersonShare* person = nullptr;
  TimePoint last_leased;

  struct {
    int crashes_in_a_row = 0;
    int times_set_aside = 0;
    std::string why_set_aside;
    bool told_submitter = false;
  } failures;

  struct {
    /// The seconds that may still be spent on audits of this device. It starts above zero, so that
    /// a cheap first audit comes early.
    double budget = 0.001;
    std::uint64_t next_size = 1;
    double seconds_checking_others = 0;
  } audits;

 private:
  friend class Assignments;

  DeviceState* device_;
  bool per_core_ = false;
  std::uint64_t slots_ = 1;
  SpeedEstimate speed_;
  TimePoint set_aside_until_;
  /// What it now contributes to the Capacity.
  double counted_rate_ = 0;
  std::uint64_t counted_slots_ = 0;
};

/// What a job's devices can do together.
struct Capacity {
  /// Items per second.
  double rate = 0;
  std::uint64_t slots = 0;
  /// An upper bound on the rate of one slot.
  double top_rate = 0;
};

/// The devices that were told to load a job. It keeps their total Capacity up to date, so that
/// granting a lease never has to walk all devices. A device must outlive its assignments.
class Assignments {
 public:
  [[nodiscard]] const std::map<DeviceKey, Assignment>& all() const { return all_; }
  [[nodiscard]] const Capacity& capacity() const { return capacity_; }
  [[nodiscard]] std::set<PeerId> workers() const;
  /// Null if the device has not been told to load the job.
  [[nodiscard]] const Assignment* find(const DeviceState& device) const;
  [[nodiscard]] Assignment* find(const DeviceState& device);
  [[nodiscard]] Assignment& at(const DeviceState& device) { return all_.at(device.key); }

  /// A device that loads the job again keeps its record of failures, but not its speed.
  Assignment& start_loading(DeviceState& device, bool per_core, TimePoint now);
  void erase(const DeviceState& device);
  /// Takes over the number of threads that the device lends now.
  void update_threads(Assignment& assignment, TimePoint now);
  void record_speed(Assignment& assignment, std::uint64_t items, double seconds, TimePoint now);
  void set_aside(Assignment& assignment, Duration time, TimePoint now);
  /// Sums the capacity anew, since devices stop being set aside and rounding errors add up.
  void tick(TimePoint now);

 private:
  void count(Assignment& assignment, TimePoint now);
  void uncount(Assignment& assignment);

  std::map<DeviceKey, Assignment> all_;
  Capacity capacity_;
};

}  // namespace dicemill
