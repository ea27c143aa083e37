#include "common/protocol/hints.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "common/base/error.hpp"
#include "common/base/suggest.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t lowest_rate_limit = 1024;
constexpr int highest_priority = 100;

[[noreturn]] void throw_not_among(std::string_view kind, std::string_view word,
                                  std::span<const std::string_view> known) {
  const auto meant = nearest(word, {known.begin(), known.end()});
  throw InputError("there is no {} '{}'; {}", kind, printable(word),
                   meant ? fmt::format("did you mean '{}'?", *meant)
                         : fmt::format("choose among {}", fmt::join(known, ", ")));
}

ChannelMode parse_mode(std::string_view value) {
  constexpr std::array<std::string_view, 2> modes = {"latency", "throughput"};
  if (value != modes[0] && value != modes[1]) throw_not_among("mode", value, modes);
  return value == modes[0] ? ChannelMode::latency : ChannelMode::throughput;
}

bool parse_compress(std::string_view value) {
  if (value == "true" || value == "zstd") return true;
  if (value == "false" || value == "none") return false;
  throw InputError("compress must be true or false, not '{}'", printable(value));
}

std::uint64_t parse_rate_limit(std::string_view value) {
  if (value == "none") return 0;
  if (value.ends_with("/s")) value.remove_suffix(2);
  const std::uint64_t rate = parse_size(value, "rate_limit");
  if (rate == 0 || rate >= lowest_rate_limit) return rate;
  throw InputError("rate_limit is in bytes a second, and must be at least 1K, or 0 for none");
}

int parse_priority(std::string_view value) {
  const double priority = parse_number(value, "priority");
  if (priority == std::floor(priority) && std::abs(priority) <= highest_priority) {
    return static_cast<int>(priority);
  }
  throw InputError("priority must be a whole number from -{0} to {0}", highest_priority);
}

}  // namespace

ChannelHints& channel_named(Channels& channels, std::string_view name) {
  if (name == "tasks") return channels.tasks;
  if (name == "results") return channels.results;
  if (name == "files") return channels.files;
  throw_not_among("channel", name, channel_names);
}

void set_hint(ChannelHints& hints, std::string_view key, std::string_view value) {
  const auto set = [value](auto& hint, const auto& parse) {
    hint = value == "unset" ? std::nullopt : std::optional(parse(value));
  };
  if (key == "mode") return set(hints.mode, parse_mode);
  if (key == "compress") return set(hints.compress, parse_compress);
  if (key == "rate_limit") return set(hints.rate_limit, parse_rate_limit);
  if (key == "priority") return set(hints.priority, parse_priority);
  throw_not_among("hint", key, hint_keys);
}

Channels read_hints(const std::vector<wire::Hint>& hints) {
  Channels channels;
  for (const auto& [channel, key, value] : hints) {
    set_hint(channel_named(channels, channel), key, value);
  }
  return channels;
}

Channels hints_in(const wire::HintsInForce& news) {
  Channels channels;
  for (const auto& [channel, key, value] : news.hints) {
    try {
      set_hint(channel_named(channels, channel), key, value);
    } catch (const InputError&) {
      // As with an unknown field, a later version may have added it.
    }
  }
  return channels;
}

std::vector<wire::Hint> list_hints(const Channels& channels) {
  std::vector<wire::Hint> listed;
  const auto list = [&](const char* name, const ChannelHints& hints) {
    if (hints.mode)
      listed.push_back({name, "mode", wants_latency(hints) ? "latency" : "throughput"});
    if (hints.compress) listed.push_back({name, "compress", fmt::to_string(*hints.compress)});
    if (hints.rate_limit) listed.push_back({name, "rate_limit", fmt::to_string(*hints.rate_limit)});
    if (hints.priority) listed.push_back({name, "priority", fmt::to_string(*hints.priority)});
  };
  list("tasks", channels.tasks);
  list("results", channels.results);
  list("files", channels.files);
  return listed;
}

Channels default_hints() {
  const ChannelHints usual{ChannelMode::throughput, false, 0, 0};
  return {usual, usual, usual};
}

// Under a rate limit, it is what keeps all workers together from running far ahead of the limit.
std::uint64_t result_window(const ChannelHints& results) {
  const std::uint64_t window = std::uint64_t{wants_latency(results) ? 1U : 16U} << 20U;
  const std::uint64_t rate = results.rate_limit.value_or(0);
  return rate == 0 ? window : std::min(window, rate / 2);
}

}  // namespace dicemill
