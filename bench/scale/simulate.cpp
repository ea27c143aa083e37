#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "bench/scale/scale.hpp"
#include "tests/simulator/pool.hpp"

namespace dicemill::scale {
namespace {

std::string simulate_pool(std::size_t hosts, double seconds, const simulator::Lan::Costs& costs) {
  const simulator::PoolOutcome run = simulator::run_on_a_pool(hosts, seconds, costs);
  const double core = run.lan.broker.seconds_busy / run.seconds;
  const double link =
      std::max(run.lan.link_in.seconds_busy, run.lan.link_out.seconds_busy) / run.seconds;
  const TimeKindText* loss = nullptr;
  for (const TimeKindText& kind : time_kinds) {
    if (kind.kind == TimeKind::computing) continue;
    if (loss == nullptr || run.device_time[kind.kind] > run.device_time[loss->kind]) loss = &kind;
  }
  fmt::print(
      "simulated, {} hosts: efficiency {:.1f}% over {} rounds and {} leases; the broker's core is "
      "{:.1f}% busy ({:.1f}% scheduling) and its link {:.1f}%; largest loss: {}\n",
      hosts, 100 * run.efficiency, run.rounds, run.leases, 100 * core,
      100 * run.lan.seconds_scheduling / run.seconds, 100 * link, loss->label);
  std::fflush(stdout);
  return fmt::format(
      R"({{"hosts": {}, "efficiency": {:.4f}, "broker_core": {:.4f}, "broker_link": {:.4f}, "busier": "{}"}})",
      hosts, run.efficiency, core, link, link > core ? "link" : "core");
}

}  // namespace

std::string simulate_pools(double seconds) {
  const simulator::Lan::Costs costs = measure_costs();
  fmt::print(
      "Simulated: {:g} s of work, 1 Gbit/s; measured: {:.1f} µs a message, {:.2f} ns a byte\n",
      seconds, costs.seconds_per_message * 1e6, costs.seconds_per_byte * 1e9);
  std::vector<std::string> pools;
  for (const std::size_t hosts : {10, 1000, 10'000}) {
    pools.push_back(simulate_pool(hosts, seconds, costs));
  }
  return fmt::format(
      R"({{"simulated": true, "seconds_of_work": {}, "microseconds_per_message": {:.2f}, "nanoseconds_per_byte": {:.2f}, "pools": [{}]}})",
      seconds, costs.seconds_per_message * 1e6, costs.seconds_per_byte * 1e9,
      fmt::join(pools, ", "));
}

}  // namespace dicemill::scale
