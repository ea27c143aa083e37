#pragma once

#include "dicemill/time_kinds.hpp"
#include "tests/simulator/lan.hpp"

namespace dicemill::simulator {

struct PoolOutcome {
  /// The samples that were done, over those that the hosts could have done in that time.
  double efficiency = 0;
  double seconds = 0;
  std::uint64_t rounds = 0;
  std::uint64_t leases = 0;
  /// What the run alone has cost it.
  Lan lan;
  /// The run's ledger.
  Times device_time;
};

/// An audited and accounted run with the rounds of `vegas`, on sound hosts that are up to four
/// times apart in speed. At their summed rate it would take `seconds`.
PoolOutcome run_on_a_pool(std::size_t hosts, double seconds, const Lan::Costs& costs);

}  // namespace dicemill::simulator
