#include "worker/owner/owner_watch.hpp"

#include <unistd.h>

namespace dicemill {
namespace {

using namespace std::chrono_literals;

// The kernel counts a CPU's time in steps of 10 ms, so shorter readings are mostly noise.
constexpr Duration quick_reading = 150ms;
constexpr Duration slow_reading = 1s;
// Starting NVIDIA's library can take a second, so it stays open from one job to the next.
constexpr Duration gpu_sensor_linger = 2s;

}  // namespace

OwnerWatch::OwnerWatch(const OwnerSettings& settings, TimePoint now)
    : settings_(settings),
      policy_(settings, settings.sensors.contains(Sensor::load)
                            ? physical_cores(allowed_cpus(), settings.root)
                            : std::vector<Cpus>()),
      read_(now) {
  const bool yields_to_load = settings.sensors.contains(Sensor::load);
  if (yields_to_load || settings.reports_load)
    load_.emplace(settings.root, allowed_cpus(), now, !yields_to_load);
  if (settings.sensors.contains(Sensor::input)) input_.emplace(settings.root, desktop_questions());
  // A machine that is paused, or on battery, must not take work even for a moment.
  read_slow_sensors(now);
  readings_.hold = find_hold(settings_.hold_folders, std::time(nullptr));
  policy_.observe(readings_, now);
}

void OwnerWatch::add_gpu(const std::string& nvml_library) {
  if (!gpu_ && settings_.sensors.contains(Sensor::gpu)) gpu_.emplace(settings_.root, nvml_library);
}

void OwnerWatch::hear(const wire::Usage& usage, TimePoint now) {
  if (load_) load_->neighbours().hear(usage, now);
}

bool OwnerWatch::update(Activity activity, TimePoint now) {
  if (activity.has_work) busy_until_ = now + slow_reading;
  // A GPU's total covers up to a second.
  if (activity.gpu_computes) gpu_busy_until_ = now + quick_reading + 1s;
  if (now < deadline()) return false;

  if (activity.gpu_has_job) {
    const Allowance gpu = policy_.allow(1, true, activity.has_work);
    if (gpu.threads > 0 || !gpu.stop_for) gpu_wanted_until_ = now + gpu_sensor_linger;
  }
  read_load(now);
  has_read_ = true;
  read_ = now;
  if (now >= next_slow_reading_) read_slow_sensors(now);
  if (input_) readings_.last_input = input_->last_use(now, now < busy_until_ ? 1s : 10s);
  readings_.hold = find_hold(settings_.hold_folders, std::time(nullptr));
  policy_.observe(readings_, now);
  return true;
}

void OwnerWatch::read_load(TimePoint now) {
  if (!load_) return;
  if (settings_.sensors.contains(Sensor::load)) {
    readings_.load = last_load_ = load_->measure(now);
  } else if (!has_read_ || now >= next_slow_reading_) {
    last_load_ = load_->measure(now);
  }
}

void OwnerWatch::read_slow_sensors(TimePoint now) {
  next_slow_reading_ = now + slow_reading / 2;
  const std::set<Sensor>& on = settings_.sensors;
  readings_.short_of_memory =
      on.contains(Sensor::memory) && short_of_memory(settings_.root).value_or(false);
  readings_.on_battery = on.contains(Sensor::battery) && on_battery(settings_.root).value_or(false);
  readings_.outside_hours = !settings_.hours.include_now();
  if (!gpu_) return;
  if (now >= gpu_wanted_until_ && !policy_.is_gpu_taken()) {
    readings_.gpu = {};
    return gpu_->rest();
  }
  const Processes farms = load_ ? load_->neighbours().processes() : family_of(getpid());
  readings_.gpu = gpu_->measure(farms, now < gpu_busy_until_, now);
}

TimePoint OwnerWatch::deadline() const {
  return read_ + (!has_read_ || is_busy() || policy_.is_unsure() ? quick_reading : slow_reading);
}

}  // namespace dicemill
