// What users of other farms have met: the slow taken for dead, and the dead for slow.

#include <csignal>

#include "common/client/watcher.hpp"
#include "tests/cli/workspace.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

constexpr Timeouts impatient{.heartbeat = 25ms, .timeout = 400ms, .grace = 400ms};

const Words long_job = {"integrate", "x[0]", "--dim",    "1",
                        "--samples", "1e15", "--method", "plain"};

bool is_at_work(const Token& token) {
  const wire::Snapshot farm = query_status(token);
  return !farm.jobs.empty() && farm.jobs.back().items_done > 0;
}

TEST_CASE("an item ten times as long as the heartbeat timeout is not taken for lost") {
  const LocalBroker broker(impatient);
  const Loop worker = start_worker(broker);
  Client client(broker.token(Role::submit));
  const JobId job = open_job(client);
  const std::string executor = run_one(client, job, "work");
  const std::chrono::nanoseconds length = 10 * impatient.timeout;
  client.submit(job, {fmt::format("sleep {}", length.count()), 1});

  // Nor is a submitter that makes no call all that time.
  wire::Snapshot farm;
  REQUIRE(eventually([&] {
    farm = query_status(broker.token(Role::watch));
    return farm.jobs.empty() || farm.jobs[0].items_done == 2;
  }));
  CHECK(farm.jobs.at(0).id == 1);
  const auto result = await<RangeResult>(client);
  CHECK(result.compute_seconds >= in_seconds(length));
  CHECK(result.result == executor);
}

TEST_CASE("a wedged executor whose worker sends heartbeats does not stall the job") {
  const LocalBroker broker;
  const Loop wedged = start_worker(broker, "ada");
  Client client(broker.token(Role::submit));
  const JobId job = open_job(client);
  const pid_t executor = std::stoi(run_one(client, job, "work"));
  REQUIRE(kill(executor, SIGSTOP) == 0);
  client.submit(job, {"work", 1000});
  REQUIRE(eventually(
      [&] { return query_status(broker.token(Role::watch)).workers.at(0).state == "working"; }));

  const Loop sound = start_worker(broker, "bob");
  for (const auto& result : collect(client, 1000)) CHECK(std::stoi(result.result) != executor);
  CHECK(query_status(broker.token(Role::watch)).workers.size() == 2);
}

TEST_CASE("a worker that is thawed after its expiry rejoins, and no sample counts twice") {
  const LocalBroker broker(impatient);
  const Token watch = broker.token(Role::watch);
  Background worker({"worker", "--farm", format_token(broker.token(Role::worker)), "--dedicated",
                     "--device", "cpu", "--threads", "1"});
  Background run(long_job + Words{"--json", "--farm", format_token(broker.token(Role::submit))});
  REQUIRE(eventually([&] { return is_at_work(watch); }));

  // Its executor carries on, so a late result is waiting when it wakes.
  kill(worker.process().id(), SIGSTOP);
  REQUIRE(eventually([&] { return query_status(watch).workers.empty(); }));
  run.await("lost worker");
  const std::uint64_t before = query_status(watch).jobs.at(0).items_done;
  kill(worker.process().id(), SIGCONT);
  // Far enough for the round that it froze in to be over.
  const std::uint64_t enough = 4 * before + 1'000'000;
  REQUIRE(eventually([&] { return query_status(watch).jobs.at(0).items_done > enough; }));

  run.process().signal(SIGINT);
  REQUIRE(run.finish().status == 130);
  const Json result = Json::parse(run.out());
  std::uint64_t counted = 0;
  for (const Json& share : result.at("workers"))
    counted += share.at("samples").get<std::uint64_t>();
  CHECK(counted == result.at("samples"));
  CHECK(errors_from(result.at("outputs").at("value"), 0.5) < 5);
}

TEST_CASE("a run whose broker is gone says so, and goes on once it is back") {
  TestBroker broker;
  const TestWorker worker(broker, "ada");
  const Token watch = parse_token(broker.token("watch"));
  Background run(long_job + Words{"--farm", broker.token("submit")});
  REQUIRE(eventually([&] { return is_at_work(watch); }));
  broker.kill();
  run.await("cannot reach the broker at " + broker.address() + "; trying again");
  broker.start();
  run.await("connected to the broker again");
  CHECK(eventually([&] { return is_at_work(watch); }));
}

TEST_CASE("a worker that starts before its broker says so, and works once there is one") {
  TestBroker broker;
  broker.kill();
  Background worker({"worker", "--farm", broker.token("worker"), "--dedicated", "--device", "cpu",
                     "--name", "early"});
  worker.await("cannot reach the broker at " + broker.address() + "; trying again");
  broker.start();
  const Json result = Workspace().result(
      {"integrate", "x[0]", "--dim", "1", "--samples", "1e4", "--farm", broker.token("submit")});
  CHECK(result.at("workers").at(0).at("name") == "early");
}

}  // namespace
}  // namespace dicemill
