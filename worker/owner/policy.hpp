#pragma once

#include <deque>

#include "worker/owner/allowance.hpp"
#include "worker/owner/gpu_sensor.hpp"
#include "worker/owner/hold.hpp"
#include "worker/owner/load_sensor.hpp"
#include "worker/owner/settings.hpp"

namespace dicemill {

/// What the sensors say. With the default values, the farm may use the whole machine.
struct Readings {
  std::optional<Load> load;
  bool short_of_memory = false;
  bool on_battery = false;
  bool outside_hours = false;
  GpuUse gpu;
  std::optional<TimePoint> last_input;
  std::optional<Hold> hold;
};

/// Decides how much of a machine the farm may use. It reads no sensor and no clock itself.
class OwnerPolicy {
 public:
  OwnerPolicy(OwnerSettings settings, std::vector<Cpus> cores);

  void observe(const Readings& readings, TimePoint now);
  void steer(const wire::Steer& order, TimePoint now);
  /// Drains for good.
  void leave() { leaving_ = true; }

  /// For a device with this many threads, as of the last observation.
  [[nodiscard]] Allowance allow(unsigned threads, bool is_gpu, bool has_work) const;
  /// Whether a GPU is known to be in someone else's use, and so awake.
  [[nodiscard]] bool is_gpu_taken() const { return now_ < gpu_taken_until_; }
  /// Whether the load has just grown, so that the next reading should not wait.
  [[nodiscard]] bool is_unsure() const { return last_wanted_ > given_back(); }

 private:
  struct Demand {
    TimePoint time;
    std::size_t cores;
  };

  void observe_load(const Load& load);
  void choose_cpus();
  [[nodiscard]] std::size_t given_back() const;
  [[nodiscard]] Allowance after_steering(unsigned threads, bool is_gpu, bool has_work) const;
  [[nodiscard]] Allowance after_yielding(unsigned threads, bool is_gpu) const;

  OwnerSettings settings_;
  std::vector<Cpus> cores_;
  TimePoint now_;
  Readings readings_;

  std::size_t last_wanted_ = 0;
  std::optional<TimePoint> last_rise_;
  /// The owner's recent demands, the largest first: a sliding-window maximum.
  std::deque<Demand> demands_;
  /// How much of each core the owner has lately used.
  std::vector<double> owner_use_;
  Cpus free_cpus_;

  TimePoint memory_short_until_;
  TimePoint gpu_taken_until_;
  TimePoint gpu_seen_;

  TimePoint paused_until_;
  bool draining_ = false;
  bool leaving_ = false;
};

}  // namespace dicemill
