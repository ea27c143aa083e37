#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t some_key = 77;

/// One item with side effects, which "ada" is running. "bob" is idle.
struct RunningCommand : Scenario {
  RunningCommand() {
    join_as("ada", 1);
    open_once();
    load("ada");
    lease = expect<wire::Lease>("ada");
    join_as("bob", 2);
    claim("bob");
    load("bob");
  }

  void join_as(const PeerId& worker, std::uint64_t instance) {
    connect(worker, Role::worker, instance, true);
    say(worker, wire::AddDevice{"cpu", "", {"cpu"}, 1});
  }
  void open_once(const PeerId& submitter = "sam", bool resumed = false) {
    wire::OpenJob opening{.job = 1, .name = "job", .once = true, .key = some_key};
    opening.resumed = resumed;
    if (resumed) opening.batches = {1};
    say(submitter, opening);
    say(submitter, wire::AddVariant{1, {"cpu"}, {}, true});
    say(submitter, wire::Submit{1, 1, "payload", 1, 1});
  }
  void claim(const PeerId& worker, std::vector<wire::Claim> claims = {}) {
    const auto question = expect<wire::AskClaims>(worker);
    CHECK(question.key == some_key);
    say(worker, wire::Claims{question.job, question.serial, std::move(claims)});
  }
  [[nodiscard]] wire::Claim its_claim() const { return {1, lease.lease, "cpu", lease.range}; }

  wire::Lease lease;
};

TEST_CASE_FIXTURE(RunningCommand, "a silent worker's item waits 30 s for it, and no longer") {
  advance(34s, "ada");
  CHECK_FALSE(take<wire::Lease>("bob"));
  CHECK(why_waiting() == "a worker that has its last items is away");
  advance(2s, "ada");
  CHECK(take<wire::Lease>("bob"));

  join_as("ada again", 1);
  claim("ada again", {its_claim()});
  CHECK(expect<wire::Release>("ada again").leases == std::vector{lease.lease});
}

TEST_CASE_FIXTURE(RunningCommand, "it waits 10 s if the connection has closed") {
  step(Scheduler::Unreachable{"ada"});
  now += 1min;  // the broker's own stall does not count
  advance(10s);
  CHECK_FALSE(take<wire::Lease>("bob"));
  advance(1500ms);
  CHECK(take<wire::Lease>("bob"));
}

TEST_CASE_FIXTURE(RunningCommand, "a stall of the broker just before does not shorten that wait") {
  now += 1400ms;
  step(Scheduler::Unreachable{"ada"});
  advance(9500ms);
  CHECK_FALSE(take<wire::Lease>("bob"));
  advance(1s);
  CHECK(take<wire::Lease>("bob"));
}

TEST_CASE_FIXTURE(RunningCommand, "it does not wait for a worker that has said goodbye") {
  say("ada", wire::Goodbye{});
  CHECK(take<wire::Lease>("bob"));
}

TEST_CASE_FIXTURE(RunningCommand, "a worker keeps a result until the submitter has taken it") {
  finish("ada", lease, 1, "out");
  const auto result = expect<wire::Result>("sam");
  CHECK_FALSE(take<wire::Release>("ada"));
  say("sam", wire::ResultsTaken{1, wire::weight(result.result)});
  CHECK(expect<wire::Release>("ada").leases == std::vector{lease.lease});
}

TEST_CASE_FIXTURE(RunningCommand, "a resumed job gets no lease until every holder has answered") {
  advance(10min, "sam");
  CHECK_FALSE(take<wire::CloseJob>("ada"));
  connect("sam again", Role::submit);
  open_once("sam again", true);
  claim("bob");
  load("bob");
  CHECK_FALSE(take<wire::Lease>("bob"));
  claim("ada", {its_claim()});
  CHECK_FALSE(take<wire::Lease>("bob"));
  finish("ada", lease, 1, "out");
  CHECK(expect<wire::Result>("sam again").result == "out");
}

TEST_CASE_FIXTURE(RunningCommand,
                  "a job that nobody can resume ends a minute after its submitter") {
  step(Scheduler::Unreachable{"sam"});
  advance(65s, "sam");
  CHECK_FALSE(take<wire::CloseJob>("ada"));
  advance(10s);
  CHECK(take<wire::CloseJob>("ada"));
}

TEST_CASE_FIXTURE(RunningCommand, "a worker that has missed a job's end is told of it") {
  step(Scheduler::Unreachable{"ada"});
  say("sam", wire::CloseJob{1});
  join_as("ada again", 1);
  say("ada again", wire::KeptJobs{{5, some_key}});
  CHECK(expect<wire::EndedJobs>("ada again").keys == std::vector{some_key});
}

TEST_CASE_FIXTURE(RunningCommand, "a halted job starts nothing, and says when nothing runs") {
  say("sam", wire::HaltJob{1, true});
  say("sam", wire::Submit{1, 2, "payload", 1, 1});
  CHECK(expect<wire::HaltJob>("ada").terminate);
  CHECK_FALSE(take<wire::JobHalted>("sam"));
  say("ada", wire::LeaseReturned{lease.job, lease.lease, "cpu"});
  CHECK(take<wire::JobHalted>("sam"));
  CHECK_FALSE(take<wire::Lease>("bob"));
}

TEST_CASE_FIXTURE(RunningCommand, "a job stays cancelled, though its submitter was away") {
  const auto instance = scheduler.state().instance_of("sam");
  advance(20s, "sam");
  connect("sue", Role::submit);
  say("sue", wire::Steer{"cancel", "job"});
  connect("sam again", Role::submit, instance);
  open_once("sam again", true);
  CHECK(take<wire::JobCancelled>("sam again"));
  CHECK(scheduler.state().jobs.empty());

  open_once("sue", true);  // as after --resume
  CHECK(scheduler.state().jobs.size() == 1);
}

TEST_CASE_FIXTURE(Scenario, "the holders are stored once, before any worker loads the job") {
  for (const char* worker : {"ada", "bob"}) {
    connect(worker, Role::worker, 0, true);
    say(worker, wire::AddDevice{"cpu", "", {"cpu"}, 1});
  }
  say("sam", wire::OpenJob{.job = 1, .once = true, .key = some_key});
  say("sam", wire::AddVariant{1, {"cpu"}, {}, true});
  const action::List actions =
      scheduler.step(Scheduler::Received{"sam", Role::submit, wire::Submit{1, 1, "", 1, 1}}, now);
  REQUIRE(actions.size() == 3);  // and a LoadJob for each
  CHECK(std::get<action::KeepHolders>(actions.front()).instances.size() == 2);
}

}  // namespace
}  // namespace dicemill
