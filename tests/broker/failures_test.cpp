#include <functional>
#include <utility>

#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

/// Ada and Bob have loaded a job, and done its first batch.
struct TwoWorkers : Scenario {
  TwoWorkers() {
    open(1, 64);
    for (const char* worker : {"ada", "bob"}) {
      join(worker);
      load(worker);
    }
    work();
    mail.clear();
  }

  /// Everyone finishes all that they get, but for those that `crashes` picks. Returns the deaths.
  int work(const std::function<bool(const PeerId&, Range)>& crashes = {}) {
    int deaths = 0;
    for (bool any = true; std::exchange(any, false);) {
      for (const char* worker : {"ada", "bob", "cy"}) {
        const auto lease = take<wire::Lease>(worker);
        if (!lease) continue;
        any = true;
        if (crashes && crashes(worker, lease->range)) {
          ++deaths;
          say(worker, wire::LeaseCrashed{lease->job, lease->lease, "cpu", "signal 11"});
        } else {
          finish(worker, *lease, 0.01 * static_cast<double>(lease->range.size()));
        }
      }
    }
    return deaths;
  }
  [[nodiscard]] bool is_done() const { return scheduler.state().jobs.at(1).batches.empty(); }
  std::string order(const std::string& action, const std::string& name) {
    say("sam", wire::Steer{action, name});
    return expect<wire::Steered>("sam").error;
  }
};

TEST_CASE_FIXTURE(TwoWorkers, "a straggler is duplicated exactly, and the loser is told") {
  submit(1, 1);
  const auto stuck = expect<wire::Lease>("ada");
  CHECK_FALSE(take<wire::Lease>("bob"));
  advance(500ms);
  const auto twin = expect<wire::Lease>("bob");
  CHECK(twin.range == stuck.range);
  finish("bob", twin);
  CHECK(expect<wire::Result>("sam").twin);
  CHECK(expect<wire::Revoke>("ada").lease == stuck.lease);
  CHECK(is_done());

  finish("ada", stuck);
  CHECK(expect<wire::Result>("sam").worker == "ada");  // to be compared
  CHECK(scheduler.state().jobs.at(1).progress.items_done == 65);
  CHECK(scheduler.state().jobs.at(1).progress.items_repeated == 1);
}

TEST_CASE_FIXTURE(TwoWorkers, "a stuck range is duplicated although other jobs have work") {
  submit(1, 1);
  const auto stuck = expect<wire::Lease>("ada");
  open(2, 1'000'000);
  load("bob");
  for (int turn = 0; turn < 8 && !is_done(); ++turn) {
    finish("bob", expect<wire::Lease>("bob"), 0.5);
    advance(500ms);
  }
  CHECK(is_done());
  CHECK(expect<wire::Revoke>("ada").lease == stuck.lease);
}

TEST_CASE_FIXTURE(TwoWorkers, "a host that fails everything is set aside, and tried again later") {
  const auto ada_fails = [](const PeerId& worker, Range) { return worker == "ada"; };
  submit(1, 1000);
  CHECK(work(ada_fails) <= 4);
  CHECK(is_done());
  CHECK(status_of("ada").state == "set_aside");
  CHECK(status_of("ada").reason == "signal 11");
  CHECK(expect<wire::Notice>("sam").text.starts_with("cpu on ada keeps failing"));

  advance(11s);
  submit(1, 1000);
  CHECK(work(ada_fails) <= 2);
  advance(11s);
  CHECK(status_of("ada").state == "set_aside");  // for twice as long
  advance(11s);
  submit(1, 1000);
  work();
  CHECK(status_of("ada").state == "idle");
}

TEST_CASE_FIXTURE(TwoWorkers, "a bad item is tried on another host before it fails its job") {
  submit(1, 1000);
  std::set<PeerId> victims;
  work([&](const PeerId& worker, Range range) {
    if (range == Range{777, 778}) victims.insert(worker);
    return range.begin <= 777 && 777 < range.end;
  });
  CHECK(expect<wire::ItemFailed>("sam").item == 777);
  CHECK(victims.size() == 2);
}

TEST_CASE_FIXTURE(TwoWorkers,
                  "a bad host that is left alone fails the job only after a long wait") {
  say("ada", wire::Goodbye{});
  say("bob", wire::Goodbye{});
  join("cy");
  load("cy");
  submit(1, 1000);
  const auto suffer = [&](Duration time) {
    for (const TimePoint end = now + time; now < end; advance(5s)) {
      work([](const PeerId&, Range) { return true; });
    }
  };
  suffer(9min);
  CHECK(why_waiting() == "cpu on cy is set aside: signal 11");
  suffer(5min);
  CHECK(expect<wire::ItemFailed>("sam").worker == "cy");
}

TEST_CASE_FIXTURE(Scenario, "a bad host does not fail a job while a desktop is only in use") {
  join("desktop");
  say("desktop", wire::Availability{"cpu", 0, "yielding", "its keyboard is in use"});
  open(1, 100);
  join("bad");
  load("bad");
  for (int minute = 0; minute < 30; ++minute, advance(1min)) {
    while (const auto lease = take<wire::Lease>("bad")) {
      say("bad", wire::LeaseCrashed{lease->job, lease->lease, "cpu", "signal 9"});
    }
  }
  say("desktop", wire::Availability{"cpu", 1});
  load("desktop");
  CHECK(take<wire::Lease>("desktop"));
  CHECK_FALSE(take<wire::ItemFailed>("sam"));
}

TEST_CASE_FIXTURE(TwoWorkers, "a device that refused a job loads it again later") {
  say("ada", wire::JobRefused{1, "cpu", "disk full"});
  expect<wire::DeviceRefused>("sam");
  advance(9s);
  CHECK_FALSE(take<wire::LoadJob>("ada"));
  advance(2s);
  expect<wire::LoadJob>("ada");
  say("ada", wire::JobRefused{1, "cpu", "disk full"});
  CHECK_FALSE(take<wire::DeviceRefused>("sam"));
}

TEST_CASE_FIXTURE(TwoWorkers, "a device that yields gets nothing, and others take over its range") {
  submit(1, 1);
  const auto held = expect<wire::Lease>("ada");
  say("ada", wire::Availability{"cpu", 0, "yielding", "on battery"});
  CHECK(expect<wire::Lease>("bob").range == held.range);
  CHECK(status_of("ada").state == "yielding");
  CHECK(status_of("ada").reason == "on battery");

  say("bob", wire::Availability{"cpu", 0, "paused", "from afar"});
  open(2, 10);
  advance(4s);
  CHECK_FALSE(take<wire::LoadJob>("ada"));
  CHECK(why_waiting() ==
        "none of the 2 devices that fit it is free; cpu on ada is not lent: on battery");
  CHECK(expect<wire::Notice>("sam").text == "waiting: " + why_waiting());
  say("ada", wire::Availability{"cpu", 1});
  expect<wire::LoadJob>("ada");
}

TEST_CASE_FIXTURE(TwoWorkers, "a wrong device stays out of that job, and of others for a while") {
  submit(1, 1);
  const auto tainted = expect<wire::Lease>("ada");
  say("sam", wire::Distrust{1, "ada", "cpu"});
  finish("ada", tainted);
  CHECK_FALSE(take<wire::Result>("sam"));
  work();
  CHECK(is_done());

  say("ada", wire::Goodbye{});
  join("ada");
  open(2, 10);
  CHECK(status_of("ada").state == "set_aside");
  CHECK_FALSE(take<wire::LoadJob>("ada"));
  SUBCASE("until the time is up") { advance(10min); }
  SUBCASE("until it is unpaused") {
    CHECK(order("unpause", "ada").empty());
    tick();
  }
  CHECK(expect<wire::LoadJob>("ada").job == 2);
  CHECK_FALSE(take<wire::LoadJob>("ada"));
}

TEST_CASE_FIXTURE(TwoWorkers, "workers and jobs are steered by name") {
  CHECK(order("pause", "ada").empty());
  CHECK(expect<wire::Steer>("ada").action == "pause");
  CHECK(order("drain", "bobb") == "the farm has no worker 'bobb'; did you mean 'bob'?");
  say("bob", wire::Availability{"cpu", 0, "held", "paused by its owner"});
  CHECK(order("unpause", "bob").starts_with("bob was paused by its owner"));
  CHECK_FALSE(take<wire::Steer>("bob"));

  open(2, 10);
  CHECK(order("cancel", "job") == "2 jobs are named 'job'; give the number of one: 1, 2");
  CHECK(order("cancel", "2").empty());
  CHECK(expect<wire::JobCancelled>("sam").job == 2);
  CHECK(order("cancel", "job").empty());
  CHECK(scheduler.state().jobs.empty());

  say("ada", wire::Steer{"pause", "bob"});
  expect<wire::Refusal>("ada");
}

TEST_CASE_FIXTURE(Scenario, "a worker's use of its host reaches only the neighbours that yield") {
  std::uint64_t instance = 0;
  const auto greet = [&](const std::string& name, const std::string& host, bool dedicated) {
    step(Scheduler::Received{name, Role::worker,
                             wire::Hello{Role::worker, ++instance, name, dedicated, host}});
  };
  greet("ada", "one", false);
  greet("bob", "one", false);
  greet("cy", "one", true);
  greet("di", "two", false);
  step(Scheduler::Received{"ada", Role::worker, wire::Usage{.cpu_seconds = 3}});
  CHECK(expect<wire::Usage>("bob").cpu_seconds == 3);
  for (const char* name : {"ada", "cy", "di"}) CHECK_FALSE(take<wire::Usage>(name));
}

}  // namespace
}  // namespace dicemill
