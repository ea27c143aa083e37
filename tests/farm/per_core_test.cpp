#include <numeric>

#include "common/client/steering.hpp"
#include "common/client/watcher.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

struct ThreeCores {
  JobId open(const JobRules& rules = {}) {
    const JobId job = client.open_job("copies", rules);
    client.add_variant(job, {.needs = {"cpu"}, .per_core = true});
    return job;
  }

  TemporaryDirectory folder;
  LocalBroker broker;
  Loop worker = start_worker(broker, "ada", true, {.sandbox = false}, 3);
  Client client{broker.token(Role::submit)};
};

TEST_CASE_FIXTURE(ThreeCores, "each core runs a copy, and none waits for a slow one") {
  const JobId job = open();
  const std::string gate = folder.path() / "gate";
  client.submit(job, {"shell until [ -e " + gate + " ]; do sleep 0.01; done", 2});
  const BatchId quick = client.submit(job, {"echo", 500});
  for (const RangeResult& result : collect(client, 500)) CHECK(result.batch == quick);
  write_file(gate, "");
  CHECK(collect(client, 2).size() == 2);
}

TEST_CASE_FIXTURE(ThreeCores, "each item gets its own input") {
  BatchRequest batch{"first", 300};
  for (int item = 0; item < 300; ++item) batch.inputs.push_back(fmt::format("\xff{}", item));
  client.submit(open({.once = true}), batch);
  for (const RangeResult& result : collect(client, 300)) {
    const std::string* first = &batch.inputs[result.range.begin];
    CHECK(result.result == std::accumulate(first, first + result.range.size(), std::string()));
  }
}

TEST_CASE_FIXTURE(ThreeCores, "a program's failure names its item at once") {
  client.submit(open({.retries = 2}), {"fail 70000", 100'000});
  const auto failure = await<ItemFailed>(client);
  CHECK(failure.item == 70000);
  CHECK(failure.cause == "told to fail");
}

TEST_CASE_FIXTURE(ThreeCores, "an item that runs once is not repeated when its executor dies") {
  const JobId job = open({.once = true, .retries = 0});
  client.submit(job, {"crash 0", 1});
  CHECK(await<RangeResult>(client).failure.find("told to crash") != std::string::npos);
  CHECK(run_one(client, job, "echo") == "echo");
}

TEST_CASE_FIXTURE(ThreeCores,
                  "another job's crash and a pause leave an item that runs once alive") {
  const std::string log = folder.path() / "log";
  client.submit(
      open({.once = true, .retries = 0}),
      {fmt::format("shell echo >> {0}; until [ -e {0}.gate ]; do sleep 0.01; done", log), 1});
  REQUIRE(eventually([&] { return fs::exists(log); }));
  client.submit(open_job(client), {"crash 5", 9});
  await<ItemFailed>(client);

  const Token token = broker.token(Role::submit);
  steer(token, {"pause", "ada"});
  REQUIRE(eventually([&] { return query_status(token).workers.at(0).state == "paused"; }));
  steer(token, {"unpause", "ada"});
  write_file(log + ".gate", "");
  CHECK(await<RangeResult>(client).failure.empty());
  CHECK(read_file(log) == "\n");
}

}  // namespace
}  // namespace dicemill
