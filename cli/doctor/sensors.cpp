#include "cli/doctor/sensors.hpp"

#include <fmt/format.h>

#include <thread>

#include "worker/owner/owner_watch.hpp"

namespace dicemill {

std::vector<SensorFinding> examine_sensors() {
  LoadSensor load_sensor("/", allowed_cpus(), Clock::now());
  GpuSensor gpu("/");
  InputSensor input("/", desktop_questions());
  const Processes farms = load_sensor.neighbours().processes();
  gpu.measure(farms, false, Clock::now());
  for (int turn = 0; turn < 10 || input.is_asking(); ++turn) {
    input.last_use(Clock::now(), std::chrono::minutes(1));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  const auto load = load_sensor.measure(Clock::now());
  const GpuUse gpu_use = gpu.measure(farms, false, Clock::now());
  const auto memory = short_of_memory("/");
  const auto battery = on_battery("/");

  std::vector<SensorFinding> findings;
  const auto add = [&](const char* name, bool works, const std::string& reading, const char* lack) {
    findings.push_back({fmt::format("{} sensor", name), works, works ? reading : lack});
  };
  add("load", load.has_value(),
      fmt::format("others use {:.2f} of {} CPUs", load ? load->foreign : 0, allowed_cpus().size()),
      "/proc/stat does not count, so a worker cannot give cores back; set --hours, or mount /proc");
  add("memory", memory.has_value(), memory.value_or(false) ? "memory is short" : "memory is free",
      "/proc/meminfo does not tell what is available; set --memory low");
  add("battery", battery.has_value(), battery.value_or(false) ? "on battery" : "plugged in",
      "no battery found");
  add("gpu", !gpu.source().empty(),
      fmt::format("{} shows {:.0f}% in use", gpu.source(), 100 * gpu_use.foreign),
      "no driver tells how busy a GPU is; if one is shared, use --device cpu or --hours");
  add("input", !input.source().empty(), input.source() + " tells of the keyboard and mouse",
      "the keyboard and mouse go unnoticed; start the worker in a GNOME session, in an X session "
      "with xprintidle installed, or in the group `input`");
  if (const auto hold = find_hold(hold_folders(std::nullopt), std::time(nullptr))) {
    findings.push_back({"owner", false,
                        fmt::format("this machine takes no work{}; `dicemill unpause` ends that",
                                    hold->end_text())});
  }
  return findings;
}

}  // namespace dicemill
