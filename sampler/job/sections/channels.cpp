#include "sampler/job/sections/channels.hpp"

#include "common/protocol/hints.hpp"
#include "sampler/job/keys.hpp"

namespace dicemill {
namespace {

ChannelHints read_hints_of(const Setting* table) {
  ChannelHints hints;
  if (table == nullptr) return hints;
  table->expect(Setting::Kind::table, "[channels.results], with its keys on the next lines");
  check_keys(*table, {"mode", "compress", "rate_limit", "priority"});
  if (const Setting* mode = table->find("mode")) {
    const bool is_latency = mode->one_of({"latency", "throughput"}) == "latency";
    hints.mode = is_latency ? ChannelMode::latency : ChannelMode::throughput;
  }
  if (const Setting* compress = table->find("compress")) hints.compress = compress->boolean();
  for (const char* key : {"rate_limit", "priority"}) {
    const Setting* hint = table->find(key);
    try {
      if (hint != nullptr) set_hint(hints, key, hint->text);
    } catch (const InputError& error) {
      throw InputError("{}: {}", hint->label(), error.what());
    }
  }
  return hints;
}

}  // namespace

Channels read_channels(const Setting& settings) {
  const Setting* channels = settings.find("channels");
  if (channels == nullptr) return {};
  return {.tasks = read_hints_of(channels->find("tasks")),
          .results = read_hints_of(channels->find("results")),
          .files = read_hints_of(channels->find("files"))};
}

}  // namespace dicemill
