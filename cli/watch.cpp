#include <cerrno>
#include <cstdio>

#include "base/log.hpp"
#include "base/signals.hpp"
#include "cli/commands.hpp"
#include "cli/farm_flag.hpp"
#include "cli/telemetry_json.hpp"
#include "client/watcher.hpp"

namespace dicemill {
namespace {

// Returns false if the reader has had enough, as `head` does.
bool print_line(const std::string& line) {
  if (std::puts(line.c_str()) >= 0 && std::fflush(stdout) == 0) return true;
  if (errno != EPIPE) throw_errno("write to standard output");
  return false;
}

}  // namespace

CommandAction declare_watch(Flags& flags) {
  const FarmFlag farm(flags);
  return [farm] {
    const StopSignals signals;
    Watcher watcher(farm.require(Role::watch));
    while (const auto news = watcher.next(TimePoint::max(), signals.descriptor())) {
      if (const auto* snapshot = std::get_if<wire::Snapshot>(&*news)) {
        if (!print_line(watch_json(*snapshot))) return 0;
      } else if (const auto* happening = std::get_if<wire::Happening>(&*news)) {
        if (!print_line(watch_json(*happening))) return 0;
      } else {
        log_to_stderr(std::get<BrokerLink::Trouble>(*news).text + "; trying again");
      }
    }
    return 130;
  };
}

}  // namespace dicemill
