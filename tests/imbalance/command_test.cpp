#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "common/base/os/process.hpp"

namespace dicemill {
namespace {

// `dicemill imbalance -`, with the text in a pipe.
Finished imbalance_from_pipe(const std::string& text, const std::vector<std::string>& flags = {}) {
  std::vector<std::string> arguments = {"sh", "-c", R"(t=$1; shift; printf %s "$t" | "$@")", "sh"};
  arguments.insert(arguments.end(), {text, DICEMILL_PROGRAM, "imbalance", "-"});
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return run_command({.arguments = arguments});
}

nlohmann::json imbalance_json(const Finished& finished) {
  REQUIRE_MESSAGE(finished.exit.succeeded(), finished.err);
  return nlohmann::json::parse(finished.out);
}

const std::string two_even_ranks = "step,rank,seconds\n0,0,3\n0,1,1\n1,0,1\n1,1,3\n";

}  // namespace

TEST_CASE("two ranks with even totals lost 2 s") {
  CHECK(imbalance_from_pipe(two_even_ranks).out.starts_with("imbalance: 2 s lost in 2 steps"));
  const auto json = imbalance_json(imbalance_from_pipe(two_even_ranks, {"--json"}));
  CHECK(json.at("imbalance_seconds") == 2);
  CHECK(json.at("rounds").at(1).at("held_up_by") == "1");
  CHECK(imbalance_from_pipe(two_even_ranks, {"--csv"}).out ==
        "round,imbalance_seconds,busiest_seconds,mean_seconds,held_up_by,missing_ranks\n"
        "0,1,3,2,0,0\n1,1,3,2,1,0\n");
}

TEST_CASE("a range of rounds includes both ends") {
  const std::string text = "step,rank,seconds\n0,0,2\n0,1,0\n1,0,4\n1,1,0\n2,0,8\n2,1,0\n";
  for (const auto& [range, lost] :
       {std::pair{"1:2", 6}, {"0-1", 3}, {"1:", 6}, {":1", 3}, {"1", 2}}) {
    const auto json = imbalance_json(imbalance_from_pipe(text, {"--json", "--rounds", range}));
    CHECK(json.at("imbalance_seconds") == lost);
  }
  for (const char* range : {"2:1", "a:b", "7:"}) {
    CHECK(imbalance_from_pipe(text, {"--rounds", range}).exit.status == 2);
  }
}

TEST_CASE("the names of ranks stay text") {
  const std::string text = "step,rank,seconds\n0,\"=1+1,\33[2J\377\",3\n1,b,1\n";
  const Finished table = imbalance_from_pipe(text);
  CHECK(table.out.find("=1+1,\\x1b[2J") != std::string::npos);
  CHECK(table.err.starts_with("warning: rank 'b' is missing from step 0"));
  CHECK(imbalance_from_pipe(text, {"--csv"}).out.find(",\"'=1+1,\\x1b[2J") != std::string::npos);
  CHECK(imbalance_json(imbalance_from_pipe(text, {"--json"})).at("rounds").at(0).at("held_up_by") ==
        "=1+1,\33[2J\ufffd");
}

TEST_CASE("a run file gives its rounds and a ledger that adds up") {
  const TemporaryDirectory folder;
  const std::string file = folder.path() / "any name";
  const Finished run = run_command(
      {.arguments = {DICEMILL_PROGRAM, "integrate", "x[0]", "--dim", "1", "--samples", "1e6",
                     "--method", "vegas", "--device", "cpu", "--run-file", file}});
  REQUIRE_MESSAGE(run.exit.succeeded(), run.err);
  const auto imbalance = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {DICEMILL_PROGRAM, "imbalance", file});
    return run_command({.arguments = flags});
  };

  const auto json = imbalance_json(imbalance({"--json"}));
  CHECK(json.at("imbalance_seconds") == 0);  // there is one device
  CHECK(json.at("ledger").at("computing") > 0);
  double of_rounds = 0;
  for (const auto& round : json.at("rounds")) {
    for (const double seconds : round.at("ledger")) of_rounds += seconds;
  }
  CHECK(of_rounds == doctest::Approx(json.at("device_seconds").get<double>()));

  REQUIRE(json.at("rounds").size() > 2);
  CHECK(imbalance_json(imbalance({"--json", "--rounds", "1:2"})).at("rounds").size() == 2);
  CHECK(imbalance({"--rounds", "9999"}).err.find("choose from 0 to") != std::string::npos);
  CHECK(std::ranges::count(imbalance({"--csv"}).out, '\n') == json.at("rounds").size() + 1);
  CHECK(imbalance({}).out.find("waiting for the sampler") != std::string::npos);
}

}  // namespace dicemill
