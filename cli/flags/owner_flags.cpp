#include "cli/flags/owner_flags.hpp"

#include <map>
#include <sstream>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "worker/owner/hold.hpp"

namespace dicemill {

OwnerFlags::OwnerFlags(Flags& flags)
    : ignored_(&flags.repeatable(
          "--ignore", "SENSOR", "Do not yield to load, memory, battery, gpu or input; repeatable")),
      hours_(&flags.repeatable("--hours", "SPAN",
                               "Work only then, such as 'Mon-Fri 19:00-07:00'; repeatable")),
      retake_after_(&flags.option("--retake-after", "DURATION",
                                  "Take a core again once it was free this long (default: 5s)")),
      input_idle_(&flags.option("--input-idle", "DURATION",
                                "Work again this long after the last input (default: 2m)")),
      hand_back_after_(&flags.option("--hand-back-after", "DURATION",
                                     "Give up work that was stopped this long (default: 10s)")),
      folder_(&flags.option("--owner-dir", "DIR", "Where `dicemill pause` leaves its note")) {}

OwnerSettings OwnerFlags::settings(bool dedicated) const {
  const std::map<std::string, Sensor> sensors = {{"load", Sensor::load},
                                                 {"memory", Sensor::memory},
                                                 {"battery", Sensor::battery},
                                                 {"gpu", Sensor::gpu},
                                                 {"input", Sensor::input}};
  OwnerSettings settings{.reports_load = true, .hold_folders = hold_folders(std::nullopt)};
  // Besides the usual ones, where a plain `dicemill pause` leaves its note.
  if (*folder_) settings.hold_folders.push_back(fs::absolute(**folder_));
  for (const auto& [name, sensor] : sensors) {
    if (!dedicated) settings.sensors.insert(sensor);
  }
  for (const std::string& typed : *ignored_) {
    std::istringstream names(typed);
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
      if (!sensors.contains(name)) {
        throw InputError("--ignore takes load, memory, battery, gpu or input, not '{}'", name);
      }
      settings.sensors.erase(sensors.at(name));
    }
  }
  for (const std::string& typed : *hours_) settings.hours.add(typed, "--hours");
  read_duration(*retake_after_, "--retake-after", settings.retake_after);
  read_duration(*input_idle_, "--input-idle", settings.input_idle);
  read_duration(*hand_back_after_, "--hand-back-after", settings.hand_back_after);
  return settings;
}

void read_duration(const std::optional<std::string>& typed, std::string_view flag,
                   Duration& duration) {
  if (!typed) return;
  const std::chrono::duration<double> seconds(parse_duration(*typed, flag));
  if (seconds < std::chrono::milliseconds(10) || seconds > std::chrono::days(30)) {
    throw InputError("{} must be from 10ms to 30d, not {}", flag, *typed);
  }
  duration = std::chrono::round<Duration>(seconds);
}

}  // namespace dicemill
