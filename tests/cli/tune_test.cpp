#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

Finished run_tune(const std::string& token, const Words& words) {
  return run_command({.arguments = Words{DICEMILL_PROGRAM, "tune", "--farm", token} + words});
}

TEST_CASE("tune sets rules for jobs to come, which outlast the broker") {
  TestBroker broker;
  const std::string token = broker.token("submit");
  REQUIRE(run_tune(token, {"post*/results", "mode=latency", "rate_limit=2M"}).exit.succeeded());
  broker.kill();
  broker.start();
  const Background job({"integrate", "x[0]", "--dim", "1", "--name", "post-1", "--farm", token});
  Json values;
  REQUIRE(eventually([&] {
    values = Json::parse(run_tune(broker.token("watch"), {"*/results", "--json"}).out).at("values");
    return !values.empty();
  }));
  REQUIRE(values.size() == 4);
  CHECK(values[1].at("source") == "default");
  CHECK(values[2].at("value") == 2 << 20);
  CHECK(values[2].at("rule") == "post*");
  CHECK(contains(run_tune(token, {}).out, "latency     tune 'post*/results'"));

  CHECK_FALSE(run_tune(broker.token("watch"), {"post*", "--unset"}).exit.succeeded());
  CHECK(contains(run_tune(token, {"post*", "--unset"}).out, "no rules"));
}

TEST_CASE("a job file's hints reach the broker, also after resume, and tune beats them") {
  const Workspace here;
  here.write("post.toml", R"([model]
expression = "x[0]"
dimensions = 1
[channels.results]
mode = "latency"
priority = 7
)");
  const TestBroker broker;
  const std::string token = broker.token("submit");
  const std::string run_file = here.path() / "post.run";
  const auto shows = [&](const std::string& priority) {
    return eventually([&] {
      const Json values = Json::parse(run_tune(token, {"post/results", "--json"}).out).at("values");
      return values.size() == 4 && values[0].at("source") == "job file" &&
             values[3].at("value").dump() == priority;
    });
  };
  CHECK(here.result({"run", "post.toml", "--run-file", run_file, "--samples", "1000"})["samples"] >
        0);
  const Background resumed({"resume", run_file, "--samples", "1e9", "--farm", token});
  CHECK(shows("7"));
  REQUIRE(run_tune(token, {"post/results", "priority=-2"}).exit.succeeded());
  CHECK(shows("-2"));
}

TEST_CASE("tune names a mistake before it looks for a farm") {
  const std::vector<std::pair<Words, std::string>> mistakes = {
      {{"a/result", "mode=latency"}, "did you mean 'results'?"},
      {{"a/results", "mode=fast"}, "latency, throughput"},
      {{"a/results", "rate_limit=5"}, "at least 1K"},
      {{"a/results", "priority=1.5"}, "whole number"},
      {{"a/results", "latency"}, "such as mode=latency"},
      {{"mode=latency"}, "name jobs and a channel first"},
      {{"--unset"}, "takes a pattern"}};
  for (const auto& [words, message] : mistakes) {
    const Finished finished = run_tune("no token", words);
    CHECK(finished.exit.status == 2);
    CHECK_MESSAGE(contains(finished.err, message), finished.err);
  }
}

}  // namespace
}  // namespace dicemill
