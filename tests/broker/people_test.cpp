#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

/// Submitters who have tokens of their own, or are of another version.
struct People : Scenario {
  void speak(const std::string& person, wire::Message message) {
    step(Scheduler::Received{person, Role::submit, std::move(message), "", person});
  }
  void arrive(const std::string& person, const std::string& version = "0.1.0") {
    speak(person, wire::Hello{.role = Role::submit,
                              .instance = std::hash<std::string>()(person),
                              .version = version,
                              .person = "someone else"});
  }
  void start(const std::string& person, wire::JobId job, bool per_core = false) {
    speak(person, wire::OpenJob{job, person + "'s"});
    speak(person, wire::AddVariant{job, {"cpu"}, {}, per_core});
    speak(person, wire::Submit{job, ++batches, "payload", 1'000'000'000, UINT64_MAX});
  }
  std::string steer_as(const std::string& person, const wire::Steer& order) {
    speak(person, order);
    return expect<wire::Steered>(person).error;
  }
};

TEST_CASE_FIXTURE(People, "a device is shared between people, and then between a person's jobs") {
  bool per_core = false;
  bool replaces_jobs = false;
  SUBCASE("jobs that take the whole device") {}
  SUBCASE("jobs that take a core") { per_core = true; }
  SUBCASE("jobs that keep being replaced by new ones") { replaces_jobs = true; }
  join("desk");
  arrive("ada");
  arrive("bob");
  start("bob", 1, per_core);
  wire::JobId last_job = 0;
  while (last_job < 20) start("ada", ++last_job, per_core);
  std::map<std::string, double> by_person;
  std::map<wire::JobId, double> by_job;
  for (int turn = 1; by_person["ada"] + by_person["bob"] < 100; ++turn) {
    while (const auto order = take<wire::LoadJob>("desk"))
      say("desk", wire::JobLoaded{order->job, "cpu"});
    const auto lease = expect<wire::Lease>("desk");
    const auto job = scheduler.state().jobs.find(lease.job);
    if (job == scheduler.state().jobs.end()) continue;
    const double seconds = 1e-4 * static_cast<double>(lease.range.size());
    by_person[job->second.submitter.person] += seconds;
    by_job[lease.job] += seconds;
    now += std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
    finish("desk", lease, seconds);
    if (replaces_jobs && turn % 20 == 0) {
      speak("ada", wire::CloseJob{last_job - 19});
      start("ada", ++last_job);
    }
    mail["ada"].clear();
    mail["bob"].clear();
  }
  CHECK(by_person["ada"] / by_person["bob"] == doctest::Approx(1).epsilon(0.05));
  if (!replaces_jobs) CHECK(by_job[2] / by_job[21] == doctest::Approx(1).epsilon(0.1));
}

TEST_CASE_FIXTURE(People, "a person steers only their own jobs, and the keeper steers all") {
  join("desk");
  arrive("ada");
  arrive("bob");
  CHECK(expect<wire::Welcome>("ada").person == "ada");
  start("ada", 1);
  start("bob", 1);
  for (const char* name : {"ada's", "1"})
    CHECK(steer_as("bob", {"cancel", name}).find("cannot cancel a job of ada") !=
          std::string::npos);
  CHECK(steer_as("bob", {"pause", "desk"}).find("cannot pause workers") != std::string::npos);
  speak("bob", wire::Tune{{{"*", {"results", "rate_limit", "1k"}}}});
  CHECK(expect<wire::Tuning>("bob").error.find("cannot tune jobs") != std::string::npos);
  CHECK(scheduler.state().jobs.size() == 2);

  CHECK(steer_as("bob", {"cancel", "bob's"}).empty());
  say("sam", wire::Steer{"cancel", "ada's"});
  CHECK(scheduler.state().jobs.empty());
}

TEST_CASE_FIXTURE(People, "another token cannot go on with a person's session") {
  arrive("ada");
  start("ada", 1);
  step(Scheduler::Received{"ada", Role::submit, wire::CloseJob{1}, "", "bob"});
  CHECK(scheduler.state().jobs.size() == 1);
}

TEST_CASE_FIXTURE(People, "a submitted job's session has its person's rights, and no more") {
  join("desk");
  step(Scheduler::Received{
      "job", Role::submit,
      wire::Hello{.role = Role::submit, .instance = 7, .person = "ada", .kept_job = "j1"}});
  step(Scheduler::Received{"job", Role::submit, wire::Steer{"pause", "desk"}});
  CHECK(!expect<wire::Steered>("job").error.empty());
}

TEST_CASE_FIXTURE(People, "calls reach the one service, with the caller's true name") {
  arrive("ada");
  speak("ada", wire::Call{.call = 1, .action = "list"});
  CHECK(expect<wire::Answer>("ada").is_unserved);

  say("sam", wire::Serve{{.version = "0.2.0"}});
  speak("ada",
        wire::Call{.call = 2, .action = "list", .caller = {.person = "bob", .keeps_farm = true}});
  const auto call = expect<wire::Call>("sam");
  CHECK(call.caller.person == "ada");
  CHECK(!call.caller.keeps_farm);
  say("sam", wire::Answer{.call = call.call, .bytes = "hers", .caller = call.caller});
  CHECK(expect<wire::Answer>("ada").bytes == "hers");

  connect("second", Role::submit);
  say("second", wire::Serve{});
  CHECK(expect<wire::Refusal>("second").reason.find("service already") != std::string::npos);
  step(Scheduler::Unreachable{"sam"});
  CHECK(describe_farm(scheduler.state(), now).sampler.version.empty());
  speak("ada", wire::Serve{});
  CHECK(expect<wire::Refusal>("ada").reason.find("issued to a name") != std::string::npos);
}

TEST_CASE_FIXTURE(People, "a job goes to workers of its own series, and others are named") {
  join("old");
  arrive("ada", "0.10.2");
  start("ada", 1);
  advance(500ms);
  CHECK(!take<wire::LoadJob>("old"));
  const std::string gap =
      "the worker old runs dicemill 0.1.0, and the job's submitter 0.10.2; upgrade the worker old "
      "to 0.10";
  CHECK(expect<wire::Notice>("ada").text.ends_with(gap));
  CHECK(why_waiting().ends_with(gap));
  CHECK(status_of("old").reason == gap);

  step(Scheduler::Received{"new", Role::worker,
                           wire::Hello{.role = Role::worker, .name = "new", .version = "0.10.0"}});
  step(Scheduler::Received{"new", Role::worker, wire::AddDevice{"cpu", "", {"cpu"}, 1}});
  CHECK(expect<wire::LoadJob>("new").job == 1);
  CHECK(status_of("new").version == "0.10.0");

  open(1, 10);
  CHECK(expect<wire::LoadJob>("old").job == 2);
  CHECK(!take<wire::LoadJob>("new"));
}

}  // namespace
}  // namespace dicemill
