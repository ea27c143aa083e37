#include "tests/simulator/pool.hpp"

#include <doctest/doctest.h>

namespace dicemill::simulator {
namespace {

constexpr Lan::Costs quick_broker{.seconds_per_message = 5e-6, .seconds_per_byte = 1e-9};

TEST_CASE("a run's efficiency falls with the broker's costs") {
  const PoolOutcome quick = run_on_a_pool(10, 60, quick_broker);
  CHECK(quick.efficiency > 0.95);
  CHECK(quick.efficiency < 1);
  const PoolOutcome slow = run_on_a_pool(10, 60, {.seconds_per_message = 5e-3});
  CHECK(slow.efficiency < 0.8);
  CHECK(slow.lan.broker.seconds_busy > slow.seconds / 2);
}

}  // namespace
}  // namespace dicemill::simulator
