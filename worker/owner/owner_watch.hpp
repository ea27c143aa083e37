#pragma once

#include "worker/owner/input_sensor.hpp"
#include "worker/owner/policy.hpp"

namespace dicemill {

/// Reads the sensors, often while the worker computes and seldom otherwise, and feeds the policy.
class OwnerWatch {
 public:
  struct Activity {
    /// Some device has work, be it stopped or not.
    bool has_work = false;
    bool gpu_computes = false;
    /// Also between the job's rounds.
    bool gpu_has_job = false;
  };

  OwnerWatch(const OwnerSettings& settings, TimePoint now);

  /// Adds the GPU's sensor, which a worker without one does not need. It is read only while a GPU
  /// has a job that it may run, so that a laptop's can sleep.
  void add_gpu(const std::string& nvml_library = Nvml::usual_library);
  void hear(const wire::Usage& usage, TimePoint now);
  /// Takes readings if they are due by the `deadline`, and says whether it has.
  bool update(Activity activity, TimePoint now);
  [[nodiscard]] TimePoint deadline() const;

  /// Whether the worker had work in the second before the last reading.
  [[nodiscard]] bool is_busy() const { return read_ < busy_until_; }

  [[nodiscard]] OwnerPolicy& policy() { return policy_; }
  /// As last measured.
  [[nodiscard]] const std::optional<Load>& load() const { return last_load_; }

 private:
  void read_load(TimePoint now);
  void read_slow_sensors(TimePoint now);

  OwnerSettings settings_;
  OwnerPolicy policy_;
  std::optional<LoadSensor> load_;
  std::optional<GpuSensor> gpu_;
  std::optional<InputSensor> input_;
  Readings readings_;
  std::optional<Load> last_load_;
  bool has_read_ = false;
  TimePoint read_;
  TimePoint next_slow_reading_;
  TimePoint busy_until_;
  TimePoint gpu_busy_until_;
  TimePoint gpu_wanted_until_;
};

}  // namespace dicemill
