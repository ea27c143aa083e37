#pragma once

#include <cstddef>
#include <span>

#include "cli/imbalance/ledger.hpp"

// The time lost to load imbalance: in each round, the busiest worker's time minus the mean. See
// docs/guide/imbalance.md.

namespace dicemill {

/// Of one round. All are seconds.
struct Imbalance {
  double busiest = 0;
  double mean = 0;
  /// `busiest - mean`, but never below 0, and exactly 0 for equal times.
  double lost = 0;
  /// The index of the busiest among the times given. In a tie, the first.
  std::size_t place = 0;
};

/// `seconds` has one time for each worker. `absent` more workers count 0 s each.
Imbalance imbalance_of(std::span<const double> seconds, std::size_t absent = 0);

/// Each device that was there counts as a worker. `place` is an index in `round.busy`.
Imbalance imbalance_of(const LedgerRound& round);

/// The sum of what the rounds lost.
double imbalance_seconds(const Ledger& ledger);

}  // namespace dicemill
