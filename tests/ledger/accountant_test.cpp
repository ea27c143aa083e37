#include "tests/ledger/accounted_farm.hpp"

namespace dicemill {
namespace {

using enum TimeKind;

/// Two workers that have loaded the job, and hold an item each.
struct BusyPair : AccountedFarm {
  BusyPair() {
    join("ada");
    join("bob");
    open_accounted();
    submit_items(2);
    load("ada");
    load("bob");
  }
};

TEST_CASE_FIXTURE(BusyPair, "workers that take turns at being slow each wait for the other") {
  advance(1s);
  finish_next("bob", 1);
  advance(1s);
  finish_next("ada", 2);
  advance(500ms);
  submit_items(2);
  advance(1s);
  finish_next("ada", 1);
  advance(1s);
  finish_next("bob", 2);
  close();
  for (const char* worker : {"ada", "bob"}) {
    check_time(worker, {{computing, 3}, {round_end, 1}, {sampler, 0.5}});
  }
  CHECK(holders_up() == std::map<wire::BatchId, std::string>{{1, "ada"}, {2, "bob"}});
}

TEST_CASE_FIXTURE(AccountedFarm, "a device counts while it is in the farm, if the job fits it") {
  join("ada");
  join("odd", {"other"});
  open_accounted();
  advance(1s);
  submit_items(3);
  advance(2s);
  load("ada");
  join("bob");
  advance(1s);
  load("bob");
  advance(500ms);
  step(Scheduler::Unreachable{"bob"});
  finish_next("ada", 1.5);
  advance(1s);
  finish_next("ada", 1);
  close();
  check_time("ada", {{sampler, 1}, {loading, 2}, {computing, 2.5}});
  check_time("bob", {{loading, 1}, {lost, 0.5}});
  check_time("odd", {});
}

TEST_CASE_FIXTURE(BusyPair, "the slower of two copies is duplicated, and is blamed for the wait") {
  const auto slow = expect<wire::Lease>("ada");
  advance(1s);
  finish_next("bob", 1);
  advance(1500ms);  // now worth a copy
  advance(1s);
  finish_next("bob", 1);
  advance(500ms);
  SUBCASE("it finishes") { finish("ada", slow, 4); }
  SUBCASE("it is given back") { say("ada", wire::LeaseReturned{slow.job, slow.lease, "cpu"}); }
  SUBCASE("the job ends first") {}
  close();
  check_time("ada", {{duplicated, 4}});
  check_time("bob", {{computing, 2}, {round_end, 1.5}, {sampler, 0.5}});
  CHECK(holders_up().at(1) == "ada");
}

TEST_CASE_FIXTURE(BusyPair, "a worker's own measure cannot make time, whatever its clock does") {
  advance(1s);
  finish_next("ada", 1e9);
  const auto lease = expect<wire::Lease>("bob");
  say("bob", wire::LeaseDone{lease.job, lease.lease, "cpu", "", 0.5, 0, 0.3});
  close();
  check_time("ada", {{computing, 1}});
  check_time("bob", {{computing, 0.5}, {loading, 0.3}, {messages, 0.2}});
}

TEST_CASE_FIXTURE(AccountedFarm, "a result that is late takes nothing from the lease behind it") {
  join("ada");
  open_accounted();
  submit_items(2);
  load("ada");
  now += 150ms;
  finish_next("ada", 0.1);
  now += 50ms;
  finish_next("ada", 0.1);
  close();
  check_time("ada", {{computing, 0.2}});
}

TEST_CASE_FIXTURE(AccountedFarm, "threads that are not lent are yielded") {
  join("ada", {"cpu"}, 4);
  open_accounted();
  submit_items(1);
  load("ada");
  say("ada", wire::Availability{"cpu", 3});
  advance(2s);
  say("ada", wire::Availability{"cpu", 0, "yielding"});
  advance(1s);
  say("ada", wire::Availability{"cpu", 4});
  advance(1s);
  say("ada", wire::Availability{"cpu", 0, "draining"});
  advance(1s);
  finish_next("ada", 4);
  advance(500ms);
  close();
  check_time("ada", {{computing, 3.5}, {yielded, 1.5}, {unused, 0.5}});
}

TEST_CASE_FIXTURE(AccountedFarm, "each copy of a program has its thread's share of the device") {
  join("ada", {"cpu"}, 4);
  open_accounted(true);
  submit_items(3);
  load("ada");
  advance(1s);
  finish_next("ada", 1);
  const auto failing = expect<wire::Lease>("ada");
  say("ada", wire::LeaseCrashed{failing.job, failing.lease, "cpu", "exit status 1"});
  advance(1s);
  finish_next("ada", 2);
  finish_next("ada", 1);
  close();
  check_time("ada", {{computing, 1}, {lost, 0.25}, {round_end, 0.75}});
}

TEST_CASE_FIXTURE(AccountedFarm, "time on another job is told apart, and only if it is asked for") {
  join("ada");
  open(2, 1);
  load("ada");
  advance(1s);
  CHECK_FALSE(take<wire::TimeSpent>("sam"));
  open_accounted();
  submit_items(1);
  load("ada");
  advance(2s);
  finish_next("ada", 3);
  advance(1s);
  finish_next("ada", 1);
  close();
  check_time("ada", {{other_jobs, 2}, {computing, 1}});
}

TEST_CASE_FIXTURE(AccountedFarm, "many leases make few spans and messages") {
  join("ada");
  open_accounted();
  submit_items(1000);
  load("ada");
  for (int lease = 1; lease <= 1000; ++lease) {
    now += 2ms;
    finish_next("ada", 0.002);
    if (lease % 250 == 0) tick();
  }
  close();
  check_time("ada", {{computing, 2}});
  CHECK(spans.size() <= 5);
  CHECK(sheets <= 5);
}

}  // namespace
}  // namespace dicemill
