#include "common/base/hash.hpp"
#include "common/client/steering.hpp"
#include "tests/farm/bare_peer.hpp"
#include "tests/farm/local_farm.hpp"

namespace dicemill {
namespace {

struct TunedFarm {
  void set(const std::string& channel, const std::string& key, const std::string& value) const {
    tune(broker.token(Role::submit), {{{"script*", {channel, key, value}}}});
  }
  /// Of a second job, which shares both connections with the first.
  void check_that_another_job_passes() {
    const JobId other = client.open_job("other");
    client.add_variant(other, {{"cpu"}});
    client.submit(other, {"echo" + std::string(100'000, ' '), 1});
    CHECK(await<RangeResult>(client).job == other);
  }

  LocalBroker broker;
  Loop worker = start_worker(broker);
  Client client{broker.token(Role::submit)};
  const std::string script = "echo" + std::string(3'000'000, ' ');
};

TEST_CASE_FIXTURE(TunedFarm, "a rate limit holds back its job alone, until it is unset") {
  std::string channel;
  SUBCASE("tasks") { channel = "tasks"; }
  SUBCASE("results") { channel = "results"; }
  set(channel, "rate_limit", "1K");
  client.submit(open_job(client), {script, 1});
  check_that_another_job_passes();
  set(channel, "rate_limit", "unset");
  CHECK((await<RangeResult>(client).result == script));
}

TEST_CASE_FIXTURE(TunedFarm, "compression gets through a limit what would take a minute") {
  const ChannelHints hints{.compress = true, .rate_limit = 200'000};
  const JobId job = open_job(client);
  client.hint(job, {hints, hints}, HintSource::code);
  CHECK((run_one(client, job, script) == script));
}

TEST_CASE_FIXTURE(TunedFarm, "compressed files get through a limit that plain ones would not") {
  const TemporaryDirectory folder;
  const std::string data = script + folder.path().string();  // so that no cache has it
  write_file(folder.path() / "data", data);
  set("files", "compress", "true");
  set("files", "rate_limit", "20K");
  const JobId job = open_job(client, {{"data", folder.path() / "data"}});
  CHECK(run_one(client, job, "hash") == content_hash(data));
}

TEST_CASE_FIXTURE(TunedFarm, "all workers share the rate limit on a job's files") {
  const TemporaryDirectory folder;
  const std::string data(200'000, 'x');
  write_file(folder.path() / "data", data);
  set("files", "rate_limit", "1K");
  open_job(client, {{"data", folder.path() / "data"}});
  client.workers();  // by its answer, the broker knows the job
  BarePeer first(broker.token(Role::worker), Port::files);
  BarePeer second(broker.token(Role::worker), Port::files);
  first.send(wire::FileWanted{1, content_hash(data)});
  first.await<wire::FileChunk>();
  second.send(wire::FileWanted{1, content_hash(data)});
  CHECK_FALSE(second.find<wire::FileChunk>(100ms));
  set("files", "rate_limit", "none");
  CHECK((second.await<wire::FileChunk>().bytes == data));
}

TEST_CASE_FIXTURE(TunedFarm, "changing hints midway loses nothing") {
  const std::string shorter = script.substr(0, 100'000);
  client.submit(open_job(client), {shorter, 60, 1});
  RangeSet covered;
  for (int item = 0; item < 60; ++item) {
    if (item % 10 == 0) set("results", "mode", item % 20 == 0 ? "latency" : "throughput");
    if (item % 15 == 0) set("results", "compress", item % 30 == 0 ? "true" : "false");
    const auto result = await<RangeResult>(client);
    CHECK((result.result == shorter));
    covered.add(result.range);
  }
  CHECK(covered.size() == 60);
}

TEST_CASE_FIXTURE(TunedFarm, "a job's hints outlast the broker, and a held job can be closed") {
  const JobId job = open_job(client);
  client.hint(job, {.results = {.rate_limit = 1024}}, HintSource::job_file);
  CHECK_THROWS_AS(client.hint(job, {.tasks = {.priority = 101}}, HintSource::code), InputError);
  client.submit(job, {script, 1});
  broker.stop();
  broker.start();
  check_that_another_job_passes();
  const auto values = tune(broker.token(Role::watch), {}).values;
  CHECK(std::count_if(values.begin(), values.end(),
                      [](const auto& value) { return value.source == "job file"; }) == 1);
  client.close_job(job);
  check_that_another_job_passes();
}

}  // namespace
}  // namespace dicemill
