#include <unistd.h>

#include <clocale>

#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/top/layout.hpp"
#include "cli/top/terminal.hpp"
#include "common/base/os/signals.hpp"
#include "common/client/watcher.hpp"

namespace dicemill {
namespace {

// Signals and a resized window are noticed within this time. It also limits the rate of redraws.
constexpr auto top_poll_interval = std::chrono::milliseconds(100);

// Waits for one such interval, or until a key is pressed. Returns whether the broker sent anything.
bool receive_updates(Watcher& watcher, top::FarmStatus& farm_status) {
  const TimePoint end = Clock::now() + top_poll_interval;
  bool any = false;
  while (Clock::now() < end) {
    auto news = watcher.next(end, STDIN_FILENO);
    if (!news) break;
    any = true;
    if (auto* snapshot = std::get_if<wire::Snapshot>(&*news)) {
      farm_status.take(std::move(*snapshot), Clock::now());
    } else if (auto* happening = std::get_if<wire::Event>(&*news)) {
      farm_status.take(std::move(*happening));
    } else {
      farm_status.trouble = std::get<BrokerLink::Trouble>(*news).text;
    }
  }
  return any;
}

}  // namespace

CommandAction declare_top(Flags& flags) {
  const FarmFlag farm(flags);
  return [farm] {
    top::Terminal::require();
    const Token token = farm.require(Role::watch);
    std::setlocale(LC_CTYPE, "");
    StopSignals signals;
    Watcher watcher(token);
    top::Terminal terminal;
    top::FarmStatus farm_status{.address = token.address.text(), .heard = Clock::now()};
    top::View view;
    const auto lay_out = [&] {
      return top::lay_out(farm_status, view, terminal.size(), Clock::now());
    };
    while (signals.take() == 0) {
      bool has_changed =
          receive_updates(watcher, farm_status) || farm_status.is_stale(Clock::now());
      while (const auto key = terminal.next_key()) {
        view.press(*key);
        if (view.wants_to_quit) return 0;
        lay_out();  // the next key starts from scrolling that is within bounds
        has_changed = true;
      }
      if (has_changed) terminal.draw(lay_out());
    }
    return 130;
  };
}

}  // namespace dicemill
