#include <doctest/doctest.h>

#include <dicemill/dicemill.hpp>
#include <map>

#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

const TaskProgram obedient{.command = {"./fake_server"},
                           .files = {"fake_server"},
                           .folder = fs::path(FAKE_SERVER).parent_path()};

/// By batch and index.
auto all_results(TaskFarm& farm) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, TaskResult> results;
  while (const auto result = farm.next()) {
    REQUIRE(results.emplace(std::pair(result->batch, result->index), *result).second);
  }
  return results;
}

}  // namespace

TEST_CASE("each task gets its own answer once, from a server that stays alive") {
  TaskFarm farm(obedient, {.farm = "", .threads = 1, .device = "cpu"});
  std::vector<std::string> tasks = {"", std::string(300, '\0')};
  while (tasks.size() < 3000) tasks.push_back("\xff\n" + std::to_string(tasks.size()));
  CHECK(farm.submit({"pid"}) == 0);
  CHECK(farm.submit(tasks) == 1);
  const TaskResult first = farm.next().value();
  farm.hint({.results = {.mode = ChannelMode::latency, .compress = true}});
  farm.submit({});
  CHECK(farm.submit({"pid"}) == 3);
  CHECK(farm.pending() == 3001);

  auto results = all_results(farm);
  results[{first.batch, first.index}] = first;
  for (std::size_t i = 0; i < tasks.size(); ++i) REQUIRE(results.at({1, i}).bytes == tasks[i]);
  CHECK(results.at({3, 0}).bytes == results.at({0, 0}).bytes);

  // More than one range's result holds, and more than the stream does.
  farm.hint({});
  farm.submit({"large", "large", "third", "fourth"});
  const std::string bulky(1'000'000, 'x');
  farm.submit({bulky});
  results = all_results(farm);
  CHECK(results.at({4, 1}).bytes.size() == 9U << 20U);
  CHECK(results.at({4, 2}).bytes == "third");
  CHECK(results.at({4, 3}).bytes == "fourth");
  CHECK((results.at({5, 0}).bytes == bulky));

  CHECK_THROWS_AS(farm.hint({.tasks = {.priority = 1000}}), std::runtime_error);
}

TEST_CASE("on a farm, a task that fails or is cancelled leaves the others to finish") {
  const TestBroker broker;
  const TestWorker worker(broker, "ada");
  TaskFarm farm(obedient, {.farm = broker.token("submit"), .tell = [](const std::string&) {}});
  farm.submit({"one", "fail", "three"});
  auto results = all_results(farm);
  CHECK(results.at({0, 0}).bytes == "one");
  CHECK(results.at({0, 1}).failure ==
        "on ada (cpu): `./fake_server` ended with exit status 3 before it had answered; its "
        "standard error ended:\ntold to fail");
  CHECK(results.at({0, 2}).bytes == "three");

  const auto stuck = farm.submit({"hang"});
  CHECK_FALSE(farm.next(std::chrono::milliseconds(50)));
  farm.submit({"after"});
  farm.cancel(stuck);
  results = all_results(farm);
  CHECK(results.size() == 1);
  CHECK(results.at({2, 0}).bytes == "after");

  farm.submit({"hang", "hang"});
  farm.cancel();
  CHECK(farm.pending() == 0);
  CHECK_FALSE(farm.next());
}

TEST_CASE("batches that travel together keep their names, and fail or are cancelled alone") {
  const TestBroker broker;
  TaskFarm farm(obedient, {.farm = broker.token("submit"), .tell = [](const std::string&) {}});
  farm.submit(std::vector<std::string>(1000, "ahead"));
  farm.submit({"one"});
  const auto unwanted = farm.submit({"hang", "hang"});
  farm.submit({"three", "fail", "five"});
  // They leave without a further call.
  REQUIRE(eventually(
      [&] { return broker.status().find(R"("items_left":1006)") != std::string::npos; }));
  farm.cancel(unwanted);
  CHECK(farm.pending() == 1004);

  const TestWorker worker(broker, "ada");
  const auto results = all_results(farm);
  CHECK(results.size() == 1004);
  CHECK(results.at({1, 0}).bytes == "one");
  CHECK(results.at({3, 0}).bytes == "three");
  CHECK(results.at({3, 1}).failure.find("told to fail") != std::string::npos);
  CHECK(results.at({3, 2}).bytes == "five");
}

TEST_CASE("a task that is cancelled after it has failed harms no other") {
  const TestBroker broker;
  const TestWorker worker(broker, "ada");
  TaskFarm farm(obedient,
                {.retries = 0, .farm = broker.token("submit"), .tell = [](const std::string&) {}});
  farm.submit({"good"});
  CHECK(farm.next().value().bytes == "good");
  const auto unwanted = farm.submit({"fail"});
  REQUIRE(eventually([&] { return broker.status().find(R"("jobs":[])") != std::string::npos; }));
  farm.cancel(unwanted);
  farm.submit({"later"});
  CHECK(farm.next().value().bytes == "later");
}

TEST_CASE("a task has a time limit, and needs that a private farm lacks are an error") {
  const TaskOptions options{
      .retries = 0, .timeout_seconds = 0.05, .farm = "", .threads = 1, .device = "cpu"};
  TaskFarm farm(obedient, options);
  farm.submit({"hang"});
  CHECK(farm.next().value().failure.find("time limit of 0.05 s") != std::string::npos);

  TaskFarm needy({.command = {"sim"}, .needs = {"licence"}}, options);
  needy.submit({"any"});
  CHECK_THROWS_WITH(needy.next(), doctest::Contains("needs a CPU on a worker with --tag licence"));
  CHECK_THROWS_AS(TaskFarm({.command = {"./sim"}, .files = {"absent"}}), std::runtime_error);
}

}  // namespace dicemill
