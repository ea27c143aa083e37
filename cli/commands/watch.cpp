#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <set>
#include <sstream>

#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/output/telemetry_json.hpp"
#include "common/base/log.hpp"
#include "common/base/os/signals.hpp"
#include "common/client/watcher.hpp"

namespace dicemill {
namespace {

// Returns false if the reader has closed the pipe, as `head` does.
bool print_line(const std::string& line) {
  if (std::puts(line.c_str()) >= 0 && std::fflush(stdout) == 0) return true;
  if (errno != EPIPE) throw_errno("write to standard output");
  return false;
}

class TopicPrinter {
 public:
  explicit TopicPrinter(const std::vector<std::string>& typed)
      : load_(typed.empty()), events_(typed.empty()) {
    for (const std::string& list : typed) {
      std::istringstream topics(list + ",");
      for (std::string topic; std::getline(topics >> std::ws, topic, ',');) choose(topic);
    }
  }

  // Both return as `print_line` does.

  bool print(const wire::Snapshot& snapshot) {
    if (load_) return print_line(watch_json(snapshot));
    return std::all_of(snapshot.events.begin(), snapshot.events.end(),
                       [this](const auto& recent) { return print(recent); });
  }

  bool print(const wire::Event& happening) {
    // Snapshots repeat the recent events, which makes up for those that were lost.
    constexpr std::size_t remembered = 4096;
    if (!seen_.emplace(happening.time, happening.sequence).second) return true;
    if (seen_.size() > remembered) seen_.erase(seen_.begin());
    return !events_ || print_line(watch_json(happening));
  }

 private:
  void choose(const std::string& topic) {
    if (topic != wire::snapshot_topic && topic != wire::happening_topic) {
      throw InputError("--topic takes {} or {}, not '{}'", wire::snapshot_topic,
                       wire::happening_topic, topic);
    }
    (topic == wire::snapshot_topic ? load_ : events_) = true;
  }

  bool load_;
  bool events_;
  std::set<std::pair<double, std::uint64_t>> seen_;
};

}  // namespace

CommandAction declare_watch(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& topics = flags.repeatable("--topic", "TOPIC", "Print only this: load or event");
  return [&, farm] {
    TopicPrinter printer(topics);
    const StopSignals signals;
    Watcher watcher(farm.require(Role::watch));
    while (const auto news = watcher.next(TimePoint::max(), signals.descriptor())) {
      if (const auto* snapshot = std::get_if<wire::Snapshot>(&*news)) {
        if (!printer.print(*snapshot)) return 0;
      } else if (const auto* happening = std::get_if<wire::Event>(&*news)) {
        if (!printer.print(*happening)) return 0;
      } else {
        log_to_stderr(std::get<BrokerLink::Trouble>(*news).text + "; trying again");
      }
    }
    return 130;
  };
}

}  // namespace dicemill
