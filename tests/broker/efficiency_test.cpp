#include <bit>
#include <utility>

#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

/// Workers that really take their time, and a submitter that checks what it is given.
class Simulation : public Scenario {
 public:
  struct Host {
    double item_seconds = 0;
    double lease_seconds = 0;
    std::optional<wire::Lease> running;
    TimePoint done_at;

    [[nodiscard]] double cost(Range range) const {
      return lease_seconds + item_seconds * static_cast<double>(range.size());
    }
  };

  void add_host(double item_seconds, double lease_seconds = 5e-5) {
    const PeerId name = "host " + std::to_string(++hosts_made_);
    hosts[name] = {item_seconds, lease_seconds};
    join(name);
  }

  void start_batch(std::uint64_t items) {
    items_ == 0 ? open(1, items) : submit(1, items);
    items_ = items;
    covered_ = {};
  }
  [[nodiscard]] bool is_done() const { return covered_.size() == items_; }

  /// Moves on to the end of the next lease.
  void turn() {
    Host* first = nullptr;
    PeerId first_name;
    for (auto& [name, host] : hosts) {
      std::erase_if(mail[name], [](const wire::Message& message) {
        return !std::holds_alternative<wire::Lease>(message) &&
               !std::holds_alternative<wire::LoadJob>(message);
      });
      if (const auto order = take<wire::LoadJob>(name))
        say(name, wire::JobLoaded{order->job, "cpu"});
      if (!host.running) {
        host.running = take<wire::Lease>(name);
        if (!host.running) continue;
        host.done_at = now + std::chrono::duration_cast<Duration>(
                                 std::chrono::duration<double>(host.cost(host.running->range)));
      }
      if (first == nullptr || host.done_at < first->done_at) {
        first = &host;
        first_name = name;
      }
    }
    REQUIRE(first != nullptr);
    now = std::max(now, first->done_at);
    const auto lease = first->running.value_or(wire::Lease{});
    first->running.reset();
    finish(first_name, lease, first->cost(lease.range));
    take_results();
  }

  void take_results() {
    while (const auto result = take<wire::Result>("sam")) {
      const Range range = result->range;
      audits[result->worker] += result->audit ? 1 : 0;
      twins += result->twin ? 1 : 0;
      say("sam", wire::ResultsTaken{1, wire::weight(result->result)});
      if (result->batch != batches || covered_.contains(range)) {
        ++repeats;
        continue;
      }
      const std::uint64_t before = covered_.size();
      covered_.add(range);
      REQUIRE(covered_.size() == before + range.size());
      REQUIRE(range.end <= items_);
      REQUIRE(range.begin % std::bit_ceil(range.size()) == 0);
      REQUIRE((std::has_single_bit(range.size()) || range.end == items_));
      ++results;
    }
  }

  /// The share of the hosts' summed rate that these batches reach.
  double efficiency(const std::vector<std::uint64_t>& sizes) {
    const TimePoint start = now;
    double items = 0;
    for (const std::uint64_t size : sizes) {
      for (start_batch(size); !is_done();) turn();
      items += static_cast<double>(size);
    }
    double rate = 0;
    for (const auto& [name, host] : hosts) rate += 1 / host.item_seconds;
    return items / rate / in_seconds(now - start);
  }

  std::map<PeerId, Host> hosts;
  int results = 0;
  std::map<std::string, int> audits;
  int twins = 0;
  int repeats = 0;

 private:
  int hosts_made_ = 0;
  std::uint64_t items_ = 0;
  RangeSet covered_;
};

// Each round adds a quarter, as a sampler's do.
std::vector<std::uint64_t> rounds_up_to(std::uint64_t total) {
  std::vector<std::uint64_t> rounds;
  for (std::uint64_t done = 0; done < total; done += rounds.back()) {
    rounds.push_back(std::max<std::uint64_t>(64, done / 4));
  }
  return rounds;
}

TEST_CASE_FIXTURE(Simulation, "one fast device loses little to leases") {
  add_host(1e-8);
  CHECK(efficiency(rounds_up_to(1'000'000'000)) > 0.995);
  CHECK(results < 200);
}

TEST_CASE_FIXTURE(Simulation, "devices a hundred times apart end each round together") {
  for (const double item_seconds : {1e-8, 3e-8, 1e-7, 1e-6}) add_host(item_seconds);
  CHECK(efficiency(rounds_up_to(10'000'000'000)) > 0.98);
}

TEST_CASE_FIXTURE(Simulation, "items of a minute go out one at a time") {
  for (int host = 0; host < 4; ++host) add_host(60);
  CHECK(efficiency({4, 8, 40}) > 0.99);
  CHECK(results == 52);
}

TEST_CASE_FIXTURE(Simulation, "a large fixed cost makes leases grow") {
  add_host(1e-7, 0.4);
  CHECK(efficiency({4'000'000'000}) > 0.85);
}

TEST_CASE("a lucky lease is not mistaken for a large fixed cost") {
  // An item takes 15 ms, give or take a third, and a lease costs nothing else.
  SpeedEstimate speed;
  speed.record(4, 0.06);
  speed.record(16, 0.24);
  speed.record(8, 0.08);
  CHECK(speed.lease_size(1e9, 0) <= 32);
}

TEST_CASE_FIXTURE(Simulation, "audits cost under two percent, and reach every device") {
  audited = true;
  SUBCASE("equal devices") {
    for (int host = 0; host < 4; ++host) add_host(1e-7);
  }
  SUBCASE("unequal devices") {
    for (const double item_seconds : {2e-8, 1e-7, 1e-6}) add_host(item_seconds);
  }
  CHECK(efficiency(rounds_up_to(4'000'000'000)) > 0.98);
  for (const auto& [name, host] : hosts) CHECK(audits[name] > 20);
  CHECK(repeats >= twins - 2 * static_cast<int>(hosts.size()));
  CHECK(twins > 100);
}

}  // namespace
}  // namespace dicemill
