#include <list>
#include <random>
#include <set>
#include <thread>

#include "tests/service/served_farm.hpp"

namespace dicemill {
namespace {

TEST_CASE_FIXTURE(ServedFarm, "a job has the bits of a local run, whatever is killed on the way" *
                                  doctest::test_suite("long")) {
  const Words job_flags = {example("slab.toml"), "--rel-error", "4e-4", "--seed", "3"};
  start_service();
  const std::string id = submit(job_flags);
  std::optional<TestWorker> worker(std::in_place, broker, "desk");
  // Each kill finds the job under way, since nothing is done while the worker is stopped.
  const auto let_it_work = [&] {
    worker->process().signal(SIGCONT);
    REQUIRE(eventually([&] {
      const Json open = Json::parse(broker.status()).at("jobs");
      return !open.empty() && open.back().at("items_done") > 0 &&
             open.back().at("state") == "running";
    }));
    worker->process().signal(SIGSTOP);
  };
  let_it_work();
  start_service();
  let_it_work();
  broker.kill();
  broker.start();
  let_it_work();
  for (const pid_t process : descendants(service->process().id())) kill(process, SIGKILL);
  service->await("goes on in a new process");
  worker.emplace(broker, "another");

  const Workspace elsewhere;
  const Json fetched = elsewhere.result(Words{"fetch", id, "--wait"} + ada);
  CHECK(bits_of(fetched) == bits_of(result(Words{"run", "--local"} + job_flags)));
  CHECK(bits_of(elsewhere.result({"resume", "slab-1.run"})) == bits_of(fetched));
}

TEST_CASE_FIXTURE(
    ServedFarm,
    "every job that was acknowledged finishes once, though the service is killed meanwhile") {
  constexpr int count = 12;
  const TestWorker worker(broker, "desk");
  // Large enough to travel in several pieces.
  std::string table = "value\n";
  for (int row = 0; row < 200'000; ++row) table += "1\n";
  write("ones.csv", table);
  write("table.toml",
        "[model]\nexpression = 'x[0] * table(s, ones, 7, 0)'\nbounds = [[0, 1]]\n"
        "[tables]\nones = 'ones.csv'\n[sampler]\nmethod = 'plain'\nsamples = 4096\n");
  start_service();
  const TimePoint start = Clock::now();
  const std::string first = submit({"table.toml"});
  const Duration one_submit = Clock::now() - start;

  std::mt19937 random(20);
  std::list<Background> submitters;
  for (int seed = 1; seed <= count; ++seed) {
    submitters.emplace_back(Words{"submit", path() / "table.toml", "--seed", std::to_string(seed)} +
                            ada);
    // Not a wait for anything: it picks the moment of the kill.
    std::this_thread::sleep_for(one_submit * (random() % 100) / 80);
    start_service();
  }
  std::set<std::string> ids = {first};
  int seed = 0;
  for (Background& submitter : submitters) {
    REQUIRE_MESSAGE(submitter.finish().succeeded(), submitter.err());
    const std::string id = submitter.out().substr(0, submitter.out().find('\n'));
    CHECK(ids.insert(id).second);
    const Json fetched = fetch(id);
    CHECK(fetched.at("seed") == ++seed);
    CHECK(fetched.at("samples") == 4096);
  }
  CHECK(jobs().size() == count + 1);
}

}  // namespace
}  // namespace dicemill
