#include "cli/imbalance/imbalance.hpp"

#include <algorithm>
#include <vector>

namespace dicemill {

Imbalance imbalance_of(std::span<const double> seconds, std::size_t absent) {
  if (seconds.empty()) return {};
  const auto busiest = std::max_element(seconds.begin(), seconds.end());
  double sum = 0;
  // The waits get a sum of their own: with equal times, rounding can put the mean above the
  // busiest.
  double waits = *busiest * static_cast<double>(absent);
  for (const double time : seconds) {
    sum += time;
    waits += *busiest - time;
  }
  const auto workers = static_cast<double>(seconds.size() + absent);
  return {.busiest = *busiest,
          .mean = sum / workers,
          .lost = waits / workers,
          .place = static_cast<std::size_t>(busiest - seconds.begin())};
}

Imbalance imbalance_of(const LedgerRound& round) {
  std::vector<double> seconds;
  seconds.reserve(round.busy.size());
  for (const BusyDevice& device : round.busy) seconds.push_back(device.seconds);
  return imbalance_of(seconds);
}

double imbalance_seconds(const Ledger& ledger) {
  double lost = 0;
  for (const LedgerRound& round : ledger.rounds) lost += imbalance_of(round).lost;
  return lost;
}

}  // namespace dicemill
