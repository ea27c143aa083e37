#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "common/base/time_kinds.hpp"
#include "sampler/audit/wrong_device.hpp"
#include "sampler/store/database.hpp"

// The run file's record of where the devices' time went.

namespace dicemill {

struct RoundKey {
  std::size_t point = 0;
  std::size_t round = 0;

  bool operator==(const RoundKey&) const = default;
  bool operator<(const RoundKey& other) const {
    return std::pair(point, round) < std::pair(other.point, other.round);
  }
};

/// A stretch of one device's time within one round, in seconds on the run's clock.
struct Span {
  DeviceName device;
  std::uint64_t threads = 1;
  RoundKey round;
  double begin = 0;
  double end = 0;
  Times seconds;
  /// The device was the first to get the range with which the round ended.
  bool held_up = false;
};

void write_span(Database& database, const Span& span);

// These throw an InputError if the file is damaged.

/// Those of the rounds from `first` to `last` of each point, in the order in which they began.
void read_spans(Database& database, const fs::path& path, std::size_t first, std::size_t last,
                const std::function<void(const Span&)>& take);
/// The end of the last span.
double read_clock(Database& database, const fs::path& path);

}  // namespace dicemill
