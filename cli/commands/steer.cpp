// `pause`, `unpause` and `drain`.
#include <sys/stat.h>

#include <cmath>

#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "common/client/steering.hpp"
#include "worker/owner/hold.hpp"
#include "worker/owner/processes.hpp"

namespace dicemill {
namespace {

double pause_seconds(const std::optional<std::string>& typed) {
  if (!typed) return 0;
  const double seconds = parse_duration(*typed, "--for");
  constexpr double ten_years = 3650 * 86400.0;
  if (seconds <= 0 || seconds > ten_years) {
    throw InputError("--for must be above 0 and at most 3650d; leave it out to pause for good");
  }
  return seconds;
}

void steer_by_name(const FarmFlag& farm, const wire::Steer& order, std::string_view done) {
  if (order.name.empty() || order.name.size() > wire::longest_name) {
    throw InputError("a name has from 1 to {} bytes; `dicemill status` lists them",
                     wire::longest_name);
  }
  steer(farm.require(Role::submit), order);
  fmt::print("{} {}\n", done, printable(order.name));
}

// Saying "paused" while another user's worker goes on would mislead.
void warn_of_unreached_workers(const fs::path& folder) {
  for (const auto& [id, is_worker] : find_farm_processes()) {
    struct stat facts = {};
    if (!is_worker || stat(fmt::format("/proc/{}", id).c_str(), &facts) != 0) continue;
    if (facts.st_uid == geteuid()) continue;
    fmt::print(stderr,
               "warning: the worker with process id {} is another user's, and does not look in {}; "
               "have an administrator create {} so that you may write there, or give the folder "
               "that it watches as --owner-dir\n",
               id, printable(folder.string()), machine_hold_folder);
  }
}

void steer_this_machine(const wire::Steer& order, const std::optional<std::string>& chosen) {
  const std::vector<fs::path> folders = hold_folders(chosen);
  const std::time_t now = std::time(nullptr);
  if (order.action == "unpause") {
    const bool was_held = find_hold(folders, now).has_value();
    lift_holds(folders);
    return fmt::print("this machine {}\n", was_held ? "may work again" : "was not paused");
  }
  const bool drains = order.action == "drain";
  const Hold hold{drains ? Hold::Kind::drain : Hold::Kind::pause,
                  order.seconds > 0 ? now + std::lround(std::ceil(order.seconds)) : 0};
  const fs::path folder = place_hold(folders, hold);
  fmt::print("this machine {}{}; `dicemill unpause` ends that\n",
             drains ? "takes no new work" : "is paused", hold.end_text());
  if (folders.size() > 1 && folder != machine_hold_folder) warn_of_unreached_workers(folder);
}

CommandAction declare_steering(Flags& flags, const std::string& action, std::string_view done) {
  const auto& name = flags.optional_positional(
      "WORKER", "Its name in the farm; without one, this machine, which needs no token");
  const FarmFlag farm(flags);
  const auto& folder = flags.option("--owner-dir", "DIR", "What this machine's worker was given");
  const auto* length = action == "pause"
                           ? &flags.option("--for", "DURATION", "Such as 2h (default: no end)")
                           : nullptr;
  return [&name, &folder, farm, length, action, done] {
    const wire::Steer order{action, name.value_or(""),
                            length != nullptr ? pause_seconds(*length) : 0};
    if (name && folder) throw InputError("--owner-dir is for this machine; leave out the name");
    if (!name && farm.given()) {
      throw InputError("name the worker to {}, or leave out --farm to mean this machine", action);
    }
    if (name) {
      steer_by_name(farm, order, done);
    } else {
      steer_this_machine(order, folder);
    }
    return 0;
  };
}

}  // namespace

CommandAction declare_pause(Flags& flags) { return declare_steering(flags, "pause", "paused"); }

CommandAction declare_unpause(Flags& flags) {
  return declare_steering(flags, "unpause", "unpaused");
}

CommandAction declare_drain(Flags& flags) { return declare_steering(flags, "drain", "draining"); }

}  // namespace dicemill
