#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/messages.hpp"
#include "dicemill/channels.hpp"

// Hints as text, which is how users type them and how they travel.

namespace dicemill {

inline constexpr std::array<std::string_view, 3> channel_names = {"tasks", "results", "files"};
inline constexpr std::array<std::string_view, 4> hint_keys = {"mode", "compress", "rate_limit",
                                                              "priority"};

/// These throw an InputError that says what there is.
ChannelHints& channel_named(Channels& channels, std::string_view name);
/// Such as "rate_limit" and "10M". The value "unset" empties the hint.
void set_hint(ChannelHints& hints, std::string_view key, std::string_view value);
Channels read_hints(const std::vector<wire::Hint>& hints);
/// Passes over what it cannot use.
Channels hints_in(const wire::HintsInForce& news);

/// Those that are set.
std::vector<wire::Hint> list_hints(const Channels& channels);
/// With every hint set to its default.
Channels default_hints();

inline bool wants_latency(const ChannelHints& hints) { return hints.mode == ChannelMode::latency; }

/// A submitter that does not take its results gets no more once this much is waiting.
std::uint64_t result_window(const ChannelHints& results);

}  // namespace dicemill
