#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

/// One device of four threads, where no lease ends unless the test finishes it.
struct OverdueLeases : Scenario {
  void join_desk(bool sets_apart = true) {
    connect("desk", wire::Hello{.role = Role::worker, .name = "desk", .sets_apart = sets_apart});
    say("desk", wire::AddDevice{"cpu", "", {"cpu"}, 4});
  }

  /// Starts a run in a session of its own, and returns the leases that it has been given 4 s later.
  std::vector<wire::Lease> start_run(const std::string& person, bool once = false) {
    const std::string session = person + std::to_string(++batches);
    connect(session, wire::Hello{.role = Role::submit, .instance = batches, .person = person});
    say(session, wire::OpenJob{.job = 1, .name = session, .once = once});
    say(session, wire::AddVariant{1, {"cpu"}, {}, per_core});
    say(session, wire::Submit{1, batches, "payload", 1'000'000, UINT64_MAX});
    const wire::JobId job = expect<wire::LoadJob>("desk").job;
    say("desk", wire::JobLoaded{job, "cpu"});
    std::vector<wire::Lease> leases;
    for (int tick = 0; tick < 8; ++tick) {
      advance(500ms);
      while (const auto order = take<wire::SetApart>("desk")) hand_back_all_but(order->lease);
      while (const auto lease = take<wire::Lease>("desk")) {
        held.push_back(*lease);
        if (lease->job == job) leases.push_back(*lease);
      }
    }
    return leases;
  }

  void hand_back_all_but(wire::LeaseId overdue) {
    set_apart.push_back(overdue);
    for (const wire::Lease& lease : std::exchange(held, {})) {
      if (lease.lease != overdue) say("desk", wire::LeaseReturned{lease.job, lease.lease, "cpu"});
    }
  }

  bool per_core = false;
  std::vector<wire::Lease> held;
  std::vector<wire::LeaseId> set_apart;
};

TEST_CASE_FIXTURE(OverdueLeases, "a lease that never ends is set apart once another run waits") {
  join_desk();
  const wire::Lease endless = start_run("ada").at(0);
  advance(1min);
  CHECK(!take<wire::SetApart>("desk"));

  wire::Lease lease = start_run("bob").at(0);
  CHECK(set_apart.at(0) == endless.lease);
  for (const wire::Lease& other : std::exchange(held, {})) finish("desk", other);
  finish("desk", lease);
  for (int turn = 0; turn < 100; ++turn) {
    lease = expect<wire::Lease>("desk");
    REQUIRE(lease.job != endless.job);
    finish("desk", lease, 0.01 * static_cast<double>(lease.range.size()));
  }

  // It was only slow after all. Its result counts, and its job takes turns again.
  finish("desk", endless, 60);
  CHECK(expect<wire::Result>("ada1").range == endless.range);
  CHECK(scheduler.state().devices.begin()->second.leases.find(endless.lease) == nullptr);
  // The other person first catches up with the time that it took.
  for (int turn = 0; lease.job != endless.job; ++turn) {
    REQUIRE(turn < 10'000);
    lease = expect<wire::Lease>("desk");
    const auto items = static_cast<int>(lease.range.size());
    now += 10ms * items;
    finish("desk", lease, 0.01 * items);
  }
}

TEST_CASE_FIXTURE(OverdueLeases, "copies that never end leave one slot to other runs") {
  join_desk();
  per_core = true;
  CHECK(start_run("ada").size() == 4);
  CHECK(start_run("bob").size() == 1);
  CHECK(set_apart.empty());
}

TEST_CASE_FIXTURE(OverdueLeases, "copies that never end cost their person's other jobs no turns") {
  join_desk();
  per_core = true;
  const wire::JobId endless = start_run("ada").at(0).job;
  const wire::JobId of_bob = start_run("bob").at(0).job;
  const wire::JobId of_ada = start_run("ada").at(0).job;
  std::erase_if(held, [&](const wire::Lease& lease) { return lease.job == endless; });
  std::map<wire::JobId, double> turns;
  for (int turn = 0; turn < 400; ++turn) {
    REQUIRE(!held.empty());
    const wire::Lease lease = held.front();
    held.erase(held.begin());
    const auto items = static_cast<int>(lease.range.size());
    now += 100ms * items;
    finish("desk", lease, 0.1 * items);
    if (turn >= 200) turns[lease.job] += items;
    while (const auto next = take<wire::Lease>("desk")) held.push_back(*next);
  }
  CHECK(turns[of_ada] / turns[of_bob] == doctest::Approx(1).epsilon(0.2));
}

TEST_CASE_FIXTURE(OverdueLeases, "a person whose runs all hang holds up only their own") {
  SUBCASE("on the whole device") {}
  SUBCASE("on each core") { per_core = true; }
  join_desk();
  for (int run = 0; run < 3; ++run) CHECK(!start_run("ada").empty());
  advance(4s);
  // A lease is overdue only once another run waits, so the third one's may not be yet.
  CHECK(start_run("ada").size() <= 1);
  for (int run = 0; run < 3; ++run) CHECK(start_run("ada").empty());
  CHECK(describe_farm(scheduler.state(), now)
            .jobs.back()
            .reason.starts_with("the same person's jobs 1, 2, 3"));
  CHECK(!start_run("bob").empty());
}

TEST_CASE_FIXTURE(OverdueLeases, "some leases are never overdue") {
  bool once = false;
  SUBCASE("those of a worker that cannot set them apart") { join_desk(false); }
  SUBCASE("those of commands that run once") {
    join_desk();
    per_core = once = true;
  }
  CHECK(!start_run("ada", once).empty());
  CHECK(start_run("bob").empty());
  CHECK(set_apart.empty());
}

}  // namespace
}  // namespace dicemill
