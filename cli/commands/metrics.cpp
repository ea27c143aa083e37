#include <mutex>

#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/metrics/exposition.hpp"
#include "cli/metrics/page_server.hpp"
#include "common/base/log.hpp"
#include "common/base/os/signals.hpp"
#include "common/client/watcher.hpp"

namespace dicemill {
namespace {

/// The next after the broker's three.
constexpr std::uint16_t default_metrics_port = default_port + 3;

void serve_metrics(const Token& token, const Address& address) {
  const StopSignals signals;
  std::mutex mutex;
  Exposition exposition;
  const PageServer server(address, [&] {
    const std::lock_guard lock(mutex);
    return exposition.text();
  });
  log_to_stderr(fmt::format("serving metrics at http://{}/metrics", address.text()));
  Watcher watcher(token, Watcher::Start::whenever);
  while (auto news = watcher.next(TimePoint::max(), signals.descriptor())) {
    const std::lock_guard lock(mutex);
    if (auto* snapshot = std::get_if<wire::Snapshot>(&*news)) {
      exposition.take(std::move(*snapshot));
    } else if (const auto* happening = std::get_if<wire::Event>(&*news)) {
      exposition.take(*happening);
    } else {
      log_to_stderr(std::get<BrokerLink::Trouble>(*news).text + "; trying again");
      exposition.lose_farm();
    }
  }
}

}  // namespace

CommandAction declare_metrics(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& listen = flags.option("--listen", "HOST:PORT",
                                    "Serve here (default: 127.0.0.1:7443, for this machine only)");
  const auto& once = flags.flag("--once", "Print the metrics, and end");
  return [&, farm] {
    const Address address = parse_address(listen.value_or(""), {"127.0.0.1", default_metrics_port});
    const Token token = farm.require(Role::watch);
    if (once) {
      Exposition exposition;
      exposition.take(query_status(token));
      fmt::print("{}", exposition.text());
    } else {
      serve_metrics(token, address);
    }
    return 0;
  };
}

}  // namespace dicemill
