#pragma once

#include <cstdint>
#include <optional>

// How a job's messages travel. Hints never change a result. docs/guide/channels.md is the manual.

namespace dicemill {

enum class ChannelMode : std::uint8_t { throughput, latency };

/// What is left empty is decided elsewhere: `dicemill tune` beats the job file, which beats code.
struct ChannelHints {
  /// The default is `throughput`.
  std::optional<ChannelMode> mode;
  /// With zstd. The default is false.
  std::optional<bool> compress;
  /// In bytes a second, for the whole job: at least 1024, or 0 for none, which is the default.
  std::optional<std::uint64_t> rate_limit;
  /// From -100 to 100; the default is 0. Where channels share a connection, the highest goes first.
  std::optional<int> priority;

  bool operator==(const ChannelHints&) const = default;
};

struct Channels {
  /// Batches and leases.
  ChannelHints tasks;
  ChannelHints results;
  /// What the job ships to its workers.
  ChannelHints files;

  bool operator==(const Channels&) const = default;
};

}  // namespace dicemill
