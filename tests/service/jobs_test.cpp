#include "common/base/hash.hpp"
#include "dicemill/farm.hpp"
#include "tests/service/served_farm.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

TEST_CASE_FIXTURE(
    ServedFarm,
    "programs, sweeps, derived values and sampler commands need no file of the submitter's") {
  const TestWorker worker(broker, "desk");
  start_service();
  fs::copy(example("solver"), path() / "gone");
  for (const char* name : {"threshold.toml", "threshold.py"})
    fs::copy(example(name), path() / "gone");
  write(
      "gone/swept.toml",
      "[model]\nexpression = 'a * x[0]'\nbounds = [[0, 1]]\noutputs = ['y']\n[parameters]\na = 1\n"
      "[sweep]\na = [1, 2]\n[derived]\ntwice = '2 * y'\n[sampler]\nmethod = 'plain'\nsamples = "
      "4096\n");
  const std::vector<Words> cases = {
      {"gone/solver.toml", "--samples", "64"}, {"gone/threshold.toml"}, {"gone/swept.toml"}};
  std::vector<std::pair<std::string, Finished>> expected;
  expected.reserve(cases.size());
  for (const Words& flags : cases)
    expected.emplace_back(submit(flags), run(Words{"run", "--local", "--csv"} + flags));
  fs::remove_all(path() / "gone");
  for (const auto& [id, local] : expected) {
    const Finished fetched = run(Words{"fetch", id, "--wait", "--csv"} + ada);
    CHECK_MESSAGE(fetched.exit.status == local.exit.status, fetched.err);
    CHECK(fetched.out == local.out);
  }
  fs::copy(example("solver/beam"), path());
  CHECK(run({"samples", "solver-2.run", "--count", "8", "--out", "samples.csv"}).exit.succeeded());
}

TEST_CASE_FIXTURE(ServedFarm,
                  "a bad job is refused at once, and so is one for a farm with no service") {
  CHECK(contains(complaint(Words{"submit", "line.toml"} + ada, 1),
                 "not submitted: the farm has no sampler service"));
  start_service();
  CHECK(contains(complaint(Words{"submit", "line.toml", "--set", "model.expression='y'"} + ada, 2),
                 "'y'"));
  CHECK(contains(complaint(Words{"submit", "line.toml", "--csv"} + ada, 2),
                 "give it to `dicemill fetch`"));
  CHECK(contains(complaint(Words{"fetch", "j7"} + ada, 2), "no job j7 was submitted"));
  CHECK(jobs().empty());
}

TEST_CASE_FIXTURE(
    ServedFarm,
    "a job says why it waits, and only its person or the keeper may fetch or cancel it") {
  start_service({"--jobs", "1"});
  const Words bob = token_of("bob");
  const std::string first = submit({"line.toml"});
  const std::string second = submit({"line.toml"});
  const std::string his = result(Words{"submit", "line.toml"} + bob).at("id");
  CHECK(job(second).at("reason") == "ada has 1 job running, and this one is next");
  for (const std::string& id : {first, his})
    CHECK(eventually([&] { return job(id).at("reason") == "the farm has no workers"; }));
  CHECK(contains(complaint(Words{"fetch", first} + ada, 1),
                 "has not ended (waiting: the farm has no workers)"));
  CHECK(result(Words{"jobs", "--mine"} + bob).at("jobs") == Json::array({job(his)}));
  CHECK(result({"jobs", "--farm", broker.token("watch")}).at("jobs").size() == 3);

  for (const char* action : {"fetch", "cancel"})
    CHECK(contains(complaint(Words{action, first} + bob, 1), "was submitted by ada"));
  CHECK(run(Words{"cancel", second} + ada).exit.succeeded());
  CHECK(contains(failure_of(second), "cancelled before it began"));
  CHECK(run(Words{"cancel", his} + keeper).exit.succeeded());
  CHECK(result(Words{"fetch", his, "--wait"} + bob, 130).at("status") == "interrupted");

  const TestWorker worker(broker, "desk");
  CHECK(result(Words{"fetch", first, "--wait"} + keeper).at("samples") == 4096);
  CHECK(job(first).at("estimates").at(0).at("value").get<double>() ==
        doctest::Approx(0.5).epsilon(0.01));

  CHECK(run({"token", "submit", "--state", broker.state(), "--name", "bob", "--revoke"})
            .exit.succeeded());
  CHECK(eventually(
      [&] { return contains(run(Words{"jobs"} + bob).err, "does not accept this token"); }));
  CHECK(token_of("bob") != bob);
  CHECK(token_of("ada") == ada);
  CHECK(jobs().size() == 3);
}

TEST_CASE_FIXTURE(ServedFarm, "a job that hangs, fails or fills its folder harms no other") {
  const TestWorker worker(broker, "desk");
  start_service({"--scratch", "8M"});
  const std::string hangs = submit_script("exec sleep 1000");
  const std::string fails = submit_script("echo out of ideas >&2; exit 4");
  const std::string fills = submit_script("while :; do head -c 1000000 /dev/zero >$(mktemp); done");
  CHECK(contains(failure_of(fails), "out of ideas"));
  CHECK(contains(failure_of(fills), "`dicemill sampler --scratch SIZE` sets that"));
  CHECK(fetch(submit({"line.toml"})).at("samples") == 4096);
  CHECK(run(Words{"cancel", hangs} + ada).exit.succeeded());
  CHECK(eventually([&] { return job(hangs).at("state") == "cancelled"; }));
  CHECK(descendants(service->process().id()).empty());
}

TEST_CASE_FIXTURE(ServedFarm, "a model that loops for ever keeps no other from the only worker" *
                                  doctest::test_suite("long")) {
  TestWorker worker(broker, "desk");
  start_service();
  write("loop.c",
        "void model(Sample *s) {\n"
        "  double y = s->x[0];\n"
        "  while (y >= 0) y = y * 0.5 + 0.1;\n"
        "  s->out.y = y;\n"
        "}\n");
  write("loop.toml", "[model]\nsource = 'loop.c'\noutputs = ['y']\nbounds = [[0, 1]]\n");
  const std::string loops = submit({"loop.toml"});
  REQUIRE(eventually([&] {
    const Json jobs = Json::parse(broker.status()).at("jobs");
    return !jobs.empty() && jobs[0].at("state") == "running";
  }));
  const std::size_t processes = descendants(worker.process().id()).size();
  CHECK(fetch(submit({"line.toml"})).at("samples") == 4096);
  CHECK(contains(worker.err(), "a range is overdue"));
  CHECK(run(Words{"cancel", loops} + ada).exit.succeeded());
  CHECK(eventually([&] { return descendants(worker.process().id()).size() < processes; }));
}

TEST_CASE_FIXTURE(ServedFarm, "what a submitter wrote runs in a sandbox") {
  if (!has_landlock()) return skip("no Landlock");
  start_service();
  const std::string others = submit({"line.toml"});
  const std::string secret = (broker.state() / "secret").string();
  const std::string said = failure_of(submit_script(
      fmt::format("cat {0} {1}/jobs/{2} >&2; ls {1}/runs/{2} >&2; touch {1}/new >&2; env >&2",
                  secret, state.path().string(), others)));
  for (const std::string& path :
       {secret, "jobs/" + others, "runs/" + others + "'", std::string("new'")})
    CHECK_MESSAGE(contains(said, path + ": Permission denied"), said);
  CHECK(!contains(said, "dicemill1:"));
}

TEST_CASE_FIXTURE(ServedFarm, "results stay until they are fetched, and then make room") {
  const TestWorker worker(broker, "desk");
  start_service({"--keep", "1M"});
  Farm farm({.farm = ada.back()});
  const Job line = read_job_file(path() / "line.toml");
  std::string refusal;
  for (int count = 0; refusal.empty() && count < 100; ++count) {
    try {
      static_cast<void>(farm.submit(line));
      REQUIRE(eventually([&] { return farm.jobs().back().has_ended(); }));
    } catch (const std::runtime_error& error) {
      refusal = error.what();
    }
  }
  const std::size_t kept = farm.jobs().size();
  CHECK(contains(refusal, fmt::format("fetch the jobs that have ended ({} of ada)", kept)));
  for (const char* id : {"j1", "j2"})
    CHECK(farm.fetch(id, {.run_file = path() / id}).points.at(0).samples == 4096);
  start_service({"--keep", "1M"});
  CHECK(farm.submit(line) == fmt::format("j{}", kept + 1));
  CHECK(contains(complaint(Words{"fetch", "j1"} + ada, 2), "has since been dropped"));
  CHECK(fetch("j3").at("samples") == 4096);
}

TEST_CASE_FIXTURE(ServedFarm, "a time limit stands still while a job waits for the farm" *
                                  doctest::test_suite("long")) {
  start_service();
  const std::string id = submit({"line.toml", "--samples", "1e15", "--time-limit", "1.5s"});
  CHECK(eventually([&] {
    const Json open = Json::parse(broker.status()).at("jobs");
    return !open.empty() && open.at(0).at("seconds") > 2.5;
  }));
  const TestWorker worker(broker, "desk");
  CHECK(fetch(id).at("samples") > 0);
}

TEST_CASE_FIXTURE(ServedFarm, "cancel takes a waiting job's name, and an id before a name") {
  start_service({"--jobs", "1"});
  const std::string first = submit({"line.toml", "--name", "j3"});
  const std::string named = submit({"line.toml", "--name", "second"});
  REQUIRE(submit({"line.toml"}) == "j3");
  CHECK(eventually([&] { return job(first).at("state") == "waiting"; }));
  CHECK(run(Words{"cancel", "second", "j3"} + ada).exit.succeeded());
  for (const std::string& id : {named, std::string("j3")})
    CHECK(eventually([&] { return job(id).at("state") == "cancelled"; }));
  CHECK(job(first).at("state") == "waiting");
}

TEST_CASE_FIXTURE(ServedFarm, "cancel guesses neither from a number nor from a shared name") {
  start_service({"--jobs", "1"});
  const std::string started = submit({"line.toml"});
  static_cast<void>(submit({"line.toml"}));
  REQUIRE(eventually([&] { return job(started).at("reason") == "the farm has no workers"; }));
  const std::string number = Json::parse(broker.status()).at("jobs").at(0).at("id").dump();
  CHECK(contains(complaint(Words{"cancel", number} + ada, 2), "is the submitted job j1 (line)"));
  CHECK(contains(complaint(Words{"cancel", "line"} + ada, 1), "give the id of one: j1, j2"));

  const Words bob = token_of("bob");
  const std::string his = result(Words{"submit", "line.toml"} + bob).at("id");
  CHECK(run(Words{"cancel", "line"} + bob).exit.succeeded());
  CHECK(eventually([&] { return job(his).at("state") == "cancelled"; }));
  CHECK(job(started).at("state") == "waiting");
}

TEST_CASE_FIXTURE(ServedFarm, "damage in the service's folder never gives a wrong result") {
  start_service();
  const std::string script = read_file(example("solver/beam"));
  const std::string damaged = submit({example("solver/solver.toml")});
  const std::string garbled = submit({"line.toml"});
  const std::string lost = submit({"line.toml"});
  REQUIRE(eventually([&] { return fs::exists(state.path() / "runs" / lost / "job.run"); }));
  service.reset();
  write_file(state.path() / "files" / content_hash(script), "#!/bin/sh\necho 4\n");
  fs::remove(state.path() / "jobs" / lost);
  write_file(state.path() / "jobs" / garbled, "half a rec");
  start_service();
  CHECK(contains(failure_of(damaged), "copy of files/beam is damaged"));
  const Json listed = result(Words{"jobs", "--mine"} + ada).at("jobs").at(1);
  CHECK(listed.at("id") == garbled);
  CHECK(listed.at("state") == "failed");
  CHECK(contains(failure_of(garbled), "cannot read its record"));
  fs::remove(state.path() / "jobs" / garbled);
  CHECK(jobs().size() == 1);
  CHECK(submit({"line.toml"}) != lost);
}

}  // namespace
}  // namespace dicemill
