#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

using wire::Lease;

TEST_CASE_FIXTURE(Scenario, "a range that was leased twice counts once") {
  open(1, 1);
  join("ada");
  load("ada");
  const auto first = expect<Lease>("ada");
  CHECK(first.range == Range{0, 1});

  advance(5s, "ada");
  expect<wire::Rejoin>("ada");
  CHECK(expect<wire::Notice>("sam").text ==
        "lost worker ada (it fell silent); its work goes to others");
  join("bob");
  load("bob");
  finish("bob", expect<Lease>("bob"));
  CHECK(expect<wire::Result>("sam").worker == "bob");

  finish("ada", first);
  CHECK_FALSE(take<wire::Result>("sam"));
}

TEST_CASE_FIXTURE(Scenario,
                  "a device gets leases only once it has loaded the job, and two at most") {
  join("ada");
  join("slow to load");
  open(1, 1000);
  CHECK_FALSE(take<Lease>("ada"));
  CHECK(why_waiting() == "devices are loading it");
  load("ada");
  finish("ada", expect<Lease>("ada"));
  expect<Lease>("ada");
  expect<Lease>("ada");
  CHECK_FALSE(take<Lease>("ada"));
  CHECK_FALSE(take<Lease>("slow to load"));
}

TEST_CASE_FIXTURE(Scenario, "a worker gets a batch's payload once, and is told when it is over") {
  join("ada");
  open(1, 100);
  load("ada");
  while (const auto lease = take<Lease>("ada")) finish("ada", *lease);
  CHECK(expect<wire::OpenBatch>("ada").payload == "payload");
  CHECK_FALSE(take<wire::OpenBatch>("ada"));
  expect<wire::CloseBatch>("ada");
  CHECK(scheduler.state().jobs.at(1).batches.empty());
}

TEST_CASE_FIXTURE(Scenario, "a device's speed is remembered, so a small batch is one lease") {
  join("ada");
  open(1, 100'000);
  load("ada");
  while (const auto lease = take<Lease>("ada")) finish("ada", *lease, 1e-4);
  submit(1, 30'000);
  CHECK(expect<Lease>("ada").range == Range{0, 30'000});
}

TEST_CASE_FIXTURE(Scenario, "a CPU's first lease has an item for each thread") {
  join("ada", {"cpu"}, 6);
  open(1, 1000);
  load("ada");
  CHECK(expect<Lease>("ada").range == Range{0, 8});
}

TEST_CASE_FIXTURE(Scenario, "a device loads the variant that fits it with the most needs") {
  join("old", {"cpu", "v2"});
  join("new", {"cpu", "v2", "v3"});
  join("gpu", {"opencl"});
  say("sam", wire::OpenJob{1, "job"});
  say("sam", wire::AddVariant{1, {"cpu", "v2"}, {{"for v2"}}});
  say("sam", wire::AddVariant{1, {"cpu", "v2", "v3"}, {{"for v3"}}});
  submit(1, 10);
  CHECK(expect<wire::LoadJob>("old").files.at(0).name == "for v2");
  CHECK(expect<wire::LoadJob>("new").files.at(0).name == "for v3");
  CHECK_FALSE(take<wire::LoadJob>("gpu"));
  say("sam", wire::AddVariant{1, {"opencl"}});
  expect<wire::LoadJob>("gpu");
  CHECK_FALSE(take<wire::LoadJob>("new"));
}

TEST_CASE_FIXTURE(Scenario, "submitters hear of each change in the kinds of device") {
  CHECK(expect<wire::Pool>("sam").device_tags.empty());
  join("ada");
  join("bob");
  CHECK(expect<wire::Pool>("sam").device_tags.size() == 1);
  say("ada", wire::Goodbye{});
  CHECK_FALSE(take<wire::Pool>("sam"));
  step(Scheduler::Unreachable{"bob"});
  CHECK(expect<wire::Pool>("sam").device_tags.empty());
}

TEST_CASE_FIXTURE(Scenario, "a waiting job says why") {
  open(1, 10);
  CHECK(why_waiting() == "the farm has no workers");
  join("gpu", {"opencl"});
  CHECK(why_waiting() == "no device fits it: it needs cpu");
}

TEST_CASE_FIXTURE(Scenario, "a refusal gives the device's ranges to others") {
  join("ada");
  open(1, 1);
  load("ada");
  join("bob");
  load("bob");
  say("ada", wire::JobRefused{expect<Lease>("ada").job, "cpu", "no fp64"});
  CHECK(expect<wire::DeviceRefused>("sam").reason == "no fp64");
  CHECK(expect<Lease>("bob").range == Range{0, 1});
  submit(1, 100);
  CHECK_FALSE(take<Lease>("ada"));
}

TEST_CASE_FIXTURE(Scenario, "the item that kills executors is found in a few deaths") {
  join("ada");
  open(1, std::uint64_t{1} << 32U);
  load("ada");
  Range guilty{3'000'000'001, 3'000'000'002};
  SUBCASE("one item") {}
  SUBCASE("every item from there on") { guilty.end = UINT64_MAX; }

  int deaths = 0;
  while (!scheduler.state().jobs.empty()) {
    const auto lease = expect<Lease>("ada");
    if (lease.range.end <= guilty.begin || guilty.end <= lease.range.begin) {
      finish("ada", lease, 1e-8 * static_cast<double>(lease.range.size()));
      continue;
    }
    ++deaths;
    const auto queued = take<Lease>("ada");
    say("ada", wire::LeaseCrashed{lease.job, lease.lease, "cpu", "signal 11"});
    if (queued) say("ada", wire::LeaseReturned{queued->job, queued->lease, "cpu"});
  }
  const auto failed = expect<wire::ItemFailed>("sam");
  CHECK(failed.item == guilty.begin);
  CHECK(failed.cause == "signal 11");
  CHECK(deaths <= 8);  // from 2^24 items to one in six, then twice alone
  expect<wire::CloseJob>("ada");
}

TEST_CASE_FIXTURE(Scenario, "a batch that is closed loses its leases, and the next one goes on") {
  join("ada");
  open(1, 1000);
  submit(1, 1);
  load("ada");
  const auto unwanted = expect<Lease>("ada");
  const auto queued = take<Lease>("ada");
  say("sam", wire::CloseBatch{1, 1});
  CHECK(expect<wire::Revoke>("ada").lease == unwanted.lease);
  say("ada", wire::LeaseReturned{unwanted.job, unwanted.lease, "cpu"});
  if (queued) say("ada", wire::LeaseReturned{queued->job, queued->lease, "cpu"});
  CHECK(expect<Lease>("ada").batch == 2);
  CHECK_FALSE(take<Lease>("ada"));
}

TEST_CASE_FIXTURE(Scenario, "jobs get equal time on a device") {
  join("ada");
  open(1, 1'000'000'000);
  open(2, 1'000'000'000);
  load("ada");
  load("ada");
  double slow_item_seconds = 1e-4;
  SUBCASE("alike") {}
  SUBCASE("one with items of five seconds") { slow_item_seconds = 5; }
  std::map<wire::JobId, double> seconds_used;
  while (seconds_used[1] + seconds_used[2] < 300) {
    const auto lease = expect<Lease>("ada");
    const double item_seconds = lease.job == 1 ? 1e-4 : slow_item_seconds;
    const double seconds = item_seconds * static_cast<double>(lease.range.size());
    seconds_used[lease.job] += seconds;
    now += std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
    finish("ada", lease, seconds);
  }
  CHECK(seconds_used[1] / seconds_used[2] == doctest::Approx(1).epsilon(0.1));
}

TEST_CASE_FIXTURE(Scenario, "a submitter that takes no results is sent only so many") {
  join("ada");
  open(1, 1'000'000'000);
  load("ada");
  int results = 0;
  for (; const auto lease = take<Lease>("ada"); ++results) {
    finish("ada", *lease, 1, std::string(result_window({}) / 4, 'x'));
  }
  CHECK(results == 5);
  CHECK(why_waiting() == "its submitter has not taken its results yet");
  say("sam", wire::ResultsTaken{1, result_window({})});
  expect<Lease>("ada");
}

TEST_CASE_FIXTURE(Scenario, "a vanished submitter's job stops at once, and ends after the grace") {
  join("ada");
  open(1, 1000);
  load("ada");
  step(Scheduler::Unreachable{"sam"});
  finish("ada", expect<Lease>("ada"));
  finish("ada", expect<Lease>("ada"));
  CHECK_FALSE(take<Lease>("ada"));
  advance(9s, "sam");
  CHECK(why_waiting() == "its submitter is gone");
  advance(2s, "sam");
  expect<wire::CloseJob>("ada");
  CHECK(scheduler.state().jobs.empty());
}

TEST_CASE_FIXTURE(Scenario, "a peer's new session replaces its old one") {
  connect("first", Role::submit, 7);
  say("first", wire::OpenJob{1, "job"});
  connect("second", Role::submit, 7);
  CHECK(scheduler.state().jobs.empty());
  CHECK_FALSE(scheduler.state().peers.contains("first"));
}

TEST_CASE_FIXTURE(Scenario, "one submitter cannot touch another's job") {
  open(1, 10);
  connect("eve", Role::submit);
  say("eve", wire::CloseJob{1});
  CHECK(scheduler.state().jobs.size() == 1);
  step(Scheduler::Received{"sam", Role::watch, wire::CloseJob{1}});
  CHECK(scheduler.state().jobs.size() == 1);
}

TEST_CASE_FIXTURE(Scenario, "a broker that was itself stopped drops nobody") {
  join("ada");
  now += 1h;
  tick();
  CHECK(scheduler.state().peers.size() == 2);
}

}  // namespace
}  // namespace dicemill
