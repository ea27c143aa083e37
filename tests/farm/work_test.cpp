#include <sched.h>

#include <csignal>

#include "common/base/hash.hpp"
#include "common/client/watcher.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

struct OneWorker {
  fs::path file(const std::string& name, const std::string& content) const {
    write_file(folder.path() / name, content);
    return folder.path() / name;
  }

  TemporaryDirectory folder;
  LocalBroker broker;
  Loop worker = start_worker(broker);
  Client client{broker.token(Role::submit)};
};

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

std::string patterned(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < size; i += 251) bytes[i] = static_cast<char>(i / 251);
  return bytes;
}

TEST_CASE_FIXTURE(OneWorker, "every item of every batch arrives once") {
  const Loop second = start_worker(broker, "bob");
  const JobId job = open_job(client);
  for (const std::uint64_t items : {1ULL, 64ULL, 1000ULL, 5'000'000'000ULL}) {
    const BatchId batch = client.submit(job, {"work", items});
    for (const auto& result : collect(client, items)) {
      CHECK(result.job == job);
      CHECK(result.batch == batch);
      CHECK(result.device == "cpu");
    }
  }
  CHECK(query_status(broker.token(Role::watch)).jobs.at(0).items_done == 5'000'001'065);
}

TEST_CASE_FIXTURE(OneWorker, "ranges that are done are not run again, and none is too large") {
  client.submit(open_job(client), {"work", 100, 8, {{0, 16}, {37, 51}}});
  RangeSet done;
  done.add({0, 16});
  done.add({37, 51});
  for (const auto& result : collect(client, 100, done)) CHECK(result.range.size() <= 8);
}

TEST_CASE_FIXTURE(OneWorker, "payloads and results may be larger than a frame and the credit") {
  const std::string payload = "echo " + patterned(9'000'000);
  client.submit(open_job(client), {payload, 4, 1});
  for (const auto& result : collect(client, 4)) CHECK((result.result == payload));
}

TEST_CASE_FIXTURE(OneWorker, "files reach the worker whole, and leave the broker with their job") {
  for (const std::size_t size : {std::size_t{0}, wire::chunk_size, std::size_t{3'000'001}}) {
    const std::string content = patterned(size);
    const JobId job = open_job(client, {{"data", file("data", content)}});
    CHECK(run_one(client, job, "hash") == content_hash(content));
    client.close_job(job);
    CHECK(eventually([&] { return fs::is_empty(broker.files()); }));
  }
}

TEST_CASE_FIXTURE(OneWorker, "a damaged file in the worker's cache is fetched again") {
  write_file(cache_directory("files") / content_hash("good"), "evil");
  const JobId job = open_job(client, {{"data", file("data", "good")}});
  CHECK(run_one(client, job, "hash") == content_hash("good"));
}

TEST_CASE_FIXTURE(OneWorker, "a file's name cannot leave its folder") {
  CHECK_THROWS_AS(open_job(client, {{"../data", file("data", "")}}), InputError);
}

TEST_CASE_FIXTURE(OneWorker, "an item that kills executors is named, and the worker lives on" *
                                 doctest::test_suite("long")) {
  const JobId job = open_job(client);
  std::uint64_t guilty = 0;
  SUBCASE("one of many") {
    guilty = 777'777;
    client.submit(job, {"crash 777777", 1'000'000});
  }
  SUBCASE("every item") { client.submit(job, {"crash 0 999999999999", 1'000'000'000}); }
  const auto failed = await<ItemFailed>(client);
  CHECK(failed.item == guilty);
  CHECK(failed.worker == "ada");
  CHECK(has(failed.cause, "signal 6"));
  CHECK(has(failed.cause, "told to crash"));
  CHECK_FALSE(run_one(client, open_job(client), "work").empty());
}

TEST_CASE_FIXTURE(OneWorker, "an executor that is killed from outside costs no item") {
  const JobId job = open_job(client);
  const pid_t executor = std::stoi(run_one(client, job, "work"));
  client.submit(job, {"nanoseconds 1000000", 200, 16});
  RangeSet covered;
  covered.add(await<RangeResult>(client).range);
  kill(executor, SIGKILL);
  CHECK(std::stoi(collect(client, 200, covered).back().result) != executor);
}

TEST_CASE_FIXTURE(OneWorker, "a spoiled executor hands on its result and is replaced") {
  client.submit(open_job(client), {"spoil 0 99", 6, 1});
  std::set<std::string> executors;
  for (const auto& result : collect(client, 6)) executors.insert(result.result);
  CHECK(executors.size() == 6);
}

TEST_CASE_FIXTURE(OneWorker, "a device that cannot run a job refuses it") {
  std::string expected = "told to throw";
  SUBCASE("loading throws") {
    client.submit(open_job(client, {{"load", file("a", "throw")}}), {"", 9});
  }
  SUBCASE("running throws") { client.submit(open_job(client), {"throw 0", 9}); }
  SUBCASE("loading crashes") {
    client.submit(open_job(client, {{"load", file("a", "crash")}}), {"", 9});
    expected = "told to crash";
  }
  CHECK(has(await<DeviceRefused>(client).reason, expected));
  const auto job = query_status(broker.token(Role::watch)).jobs.at(0);
  CHECK(job.items_left == 9);
  CHECK(has(job.reason, "set aside"));
  CHECK(has(job.reason, expected));
}

TEST_CASE_FIXTURE(OneWorker, "a closed job's hung range is stopped") {
  const JobId hung = open_job(client);
  const pid_t executor = std::stoi(run_one(client, hung, "work"));
  const JobId other = open_job(client);
  run_one(client, other, "work");
  client.submit(hung, {"hang 0", 1});
  SUBCASE("alone") {
    client.close_job(other);
    client.close_job(hung);
  }
  SUBCASE("while another job waits behind it") {
    client.submit(other, {"work", 100});
    client.close_job(hung);
    collect(client, 100);
  }
  CHECK(eventually([&] { return !is_running(executor); }));
}

TEST_CASE_FIXTURE(OneWorker, "what an executor prints disturbs nothing") {
  client.submit(open_job(client), {"print", 3, 1});
  CHECK(collect(client, 3).size() == 3);
}

TEST_CASE_FIXTURE(OneWorker, "a wake descriptor ends the wait for an event") {
  const Pipe wake;
  write_all(wake.write_end.get(), "!");
  CHECK_FALSE(client.next(std::chrono::milliseconds::max(), wake.read_end.get()));
}

TEST_CASE("an executor gets what drivers need, and no token") {
  setenv("DICEMILL_FARM", "secret", 1);
  setenv("POCL_TEST", "kept", 1);
  {
    OneWorker farm;
    const std::string environment = run_one(farm.client, open_job(farm.client), "environment");
    CHECK_FALSE(has(environment, "DICEMILL_FARM"));
    CHECK(has(environment, "POCL_TEST=kept"));
    CHECK(has(environment, "POCL_MAX_PTHREAD_COUNT=1"));
  }
  unsetenv("DICEMILL_FARM");
  unsetenv("POCL_TEST");
}

TEST_CASE("executors run at idle priority unless the worker is dedicated") {
  const LocalBroker broker;
  Client client(broker.token(Role::submit));
  for (const bool dedicated : {true, false}) {
    const Loop worker = start_worker(broker, "ada", dedicated);
    const int policy = std::stoi(run_one(client, open_job(client), "policy"));
    CHECK(policy == (dedicated ? sched_getscheduler(0) : SCHED_IDLE));
  }
}

TEST_CASE("a driver that crashes the search for devices is reported") {
  CHECK_THROWS_WITH_AS(OpenclSearch(FAKE_EXECUTOR).finish(), doctest::Contains("told to crash"),
                       Error);
}

}  // namespace
}  // namespace dicemill
