#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/os/files.hpp"
#include "dicemill/run_file.hpp"

// Where a run's device time went; see docs/reference/ledger.md. A device-second is one second of
// one device, whatever its size: with half of its threads busy, half of that second is spent
// computing.
//
// Moments are seconds on the run's clock, which starts at 0 and stands still between a stop and a
// `resume`. Names are users' text, as they gave it.

namespace dicemill {

struct LedgerDevice {
  std::string worker;
  std::string device;
  std::uint64_t threads = 1;
  /// They add up to the time for which it was in the farm.
  Times seconds;
  /// Samples per second of computing; 0 if it gave none.
  double speed = 0;
};

struct BusyDevice {
  /// Its index in `Ledger::devices`.
  std::size_t device = 0;
  /// The time spent on results that counted; 0 if the device was available but did nothing.
  double seconds = 0;
};

/// The time during which a round was the oldest one under way. Where a sweep runs several points at
/// once, that includes work for the others, and a round that was never the oldest is not listed.
struct LedgerRound {
  /// Both count from 0, as in the run file.
  std::size_t point = 0;
  std::size_t round = 0;
  /// From the end of the round before, so with the sampler's time to choose this one.
  double begin = 0;
  double end = 0;
  /// Of all devices together.
  Times seconds;
  /// Every device that was available in this round.
  std::vector<BusyDevice> busy;
  /// The index in `Ledger::devices` of the one that the others waited for, if any waited.
  std::optional<std::size_t> held_up_by;
};

/// A stretch of one device's time. `seconds` add up to its length, in no known order.
struct LedgerSpan {
  std::size_t device = 0;
  double begin = 0;
  double end = 0;
  Times seconds;
};

struct Ledger {
  /// By worker, then by device.
  std::vector<LedgerDevice> devices;
  /// In the order in which they began. One that was stopped and resumed appears once.
  std::vector<LedgerRound> rounds;
  /// Indices in `rounds` of the ten, at most, with the most `round_end` seconds; the worst first.
  std::vector<std::size_t> worst_rounds;
  /// By device, then by time. They never overlap, and leave gaps where a device was away. A long
  /// run's are merged: a device has about 1,000 at most, and all have about 20,000.
  std::vector<LedgerSpan> timeline;
  /// Of the rounds that were read.
  double begin = 0;
  double end = 0;
  /// Of all devices together.
  Times seconds;
  /// The same as fractions of 1, with each device weighted by its speed: an idle second of a fast
  /// device costs more. `shares[TimeKind::computing]` is the run's efficiency.
  Times shares;
};

/// The ledger is empty if the file has no such rounds.
Ledger read_ledger(const RunReader& reader, RoundRange rounds = {});

/// The line that ends a run, such as "efficiency 93.0%; largest loss: 4.1% loading"; empty if no
/// device took part. To be quick, it does not check the whole file for damage.
std::string efficiency_line(const fs::path& run_file);

}  // namespace dicemill
