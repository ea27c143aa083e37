#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

/// Each worker has loaded a job, and does an item in a millisecond.
struct LargePool : Scenario {
  static constexpr int size = 2000;

  LargePool() {
    open(1, 1);
    for (int number = 0; number < size; ++number) {
      join(workers.emplace_back("worker " + std::to_string(number)));
      load(workers.back());
    }
    submit(1, 200'000);
    work();
    mail.clear();
  }

  /// All but one finish all that they get.
  void work(const PeerId& stuck = {}) {
    for (bool any = true; std::exchange(any, false);) {
      for (const PeerId& worker : workers) {
        const auto lease = worker == stuck ? std::nullopt : take<wire::Lease>(worker);
        if (!lease) continue;
        any = true;
        finish(worker, *lease, 1e-3 * static_cast<double>(lease->range.size()));
      }
    }
  }
  [[nodiscard]] const JobState& job() const { return scheduler.state().jobs.at(1); }

  std::vector<PeerId> workers;
};

TEST_CASE_FIXTURE(LargePool, "a large pool's leases are no shorter than the broker has time for") {
  submit(1, std::uint64_t{64} * size);
  // Half of its share would be 32 items.
  CHECK(expect<wire::Lease>(workers.front()).range.size() == 64);
}

TEST_CASE_FIXTURE(LargePool, "a straggler in a large pool is duplicated once") {
  const std::uint64_t before = job().progress.items_done;
  submit(1, 1000);
  work(workers.front());
  REQUIRE_FALSE(job().batches.empty());
  advance(1s);
  const LeaseState& late =
      scheduler.state().devices.at({workers.front(), "cpu"}).leases.begin()->second;
  CHECK(scheduler.state().leases.holders(1, late.batch, late.range.begin).size() == 2);
  work(workers.front());
  CHECK(job().progress.items_done == before + 1000);
}

TEST_CASE_FIXTURE(LargePool, "the running totals of a job follow its devices and its batches") {
  submit(1, 10'000'000);
  say(workers[0], wire::Goodbye{});
  say(workers[1], wire::Availability{"cpu", 0, "yielding"});
  say(workers[2], wire::JobRefused{1, "cpu", "no room"});
  CHECK(job().assignments.capacity().slots == size - 3);
  CHECK(job().assignments.capacity().rate == doctest::Approx(1000 * (size - 3)));
  CHECK(job().batches.unleased() == job().batches.begin()->second.backlog.size());
}

TEST_CASE_FIXTURE(Scenario, "a large pool sends fewer heartbeats, but only while it has no job") {
  for (std::uint64_t number = 0; number < 1024; ++number) {
    const PeerId name = std::to_string(number);
    step(Scheduler::Received{name, Role::worker,
                             wire::Hello{Role::worker, number, name, true, "", true}});
  }
  CHECK(expect<wire::Welcome>("7").timeout_ms == 4000);
  tick();
  CHECK(expect<wire::Welcome>("7").heartbeat_ms == 1000);
  advance(6s);
  CHECK(scheduler.count_workers() == 1024);

  open(1, 10);
  CHECK(expect<wire::Welcome>("7").heartbeat_ms == 500);
  advance(4s);
  CHECK(scheduler.count_workers() == 1024);
  advance(1s);
  CHECK(scheduler.count_workers() == 0);
}

}  // namespace
}  // namespace dicemill
