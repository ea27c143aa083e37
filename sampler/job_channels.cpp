#include "sampler/job_channels.hpp"

#include <cmath>

#include "base/units.hpp"
#include "sampler/job_keys.hpp"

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
  if (const Setting* rate = table->find("rate_limit")) {
    hints.rate_limit = parse_size(rate->text, rate->label());
    if (*hints.rate_limit != 0 && *hints.rate_limit < 1024) {
      rate->fail(R"(is in bytes a second, and at least 1K; write it like "10M", or 0 for none)");
    }
  }
  if (const Setting* priority = table->find("priority")) {
    const double number = priority->number();
    if (std::fabs(number) > 100 || number != std::floor(number)) {
      priority->fail("must be a whole number from -100 to 100, not {}", number);
    }
    hints.priority = static_cast<int>(number);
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
