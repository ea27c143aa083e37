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

// Signals and a new size are noticed this soon, and no flood of news is drawn more often.
constexpr auto top_turn = std::chrono::milliseconds(100);

// Returns at the end of a turn, or at a key. Says whether there was any news.
bool gather_news(Watcher& watcher, top::Picture& picture) {
  const TimePoint end = Clock::now() + top_turn;
  bool any = false;
  while (Clock::now() < end) {
    auto news = watcher.next(end, STDIN_FILENO);
    if (!news) break;
    any = true;
    if (auto* snapshot = std::get_if<wire::Snapshot>(&*news)) {
      picture.take(std::move(*snapshot), Clock::now());
    } else if (auto* happening = std::get_if<wire::Event>(&*news)) {
      picture.take(std::move(*happening));
    } else {
      picture.trouble = std::get<BrokerLink::Trouble>(*news).text;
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
    top::Picture picture{.address = token.address.text(), .heard = Clock::now()};
    top::View view;
    const auto lay_out = [&] { return top::lay_out(picture, view, terminal.size(), Clock::now()); };
    while (signals.take() == 0) {
      bool has_changed = gather_news(watcher, picture) || picture.is_stale(Clock::now());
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
