#include "broker/scheduler/tuning.hpp"

#include "common/base/error.hpp"
#include "tests/broker/scenario.hpp"

namespace dicemill {
namespace {

struct Tuned : Scenario {
  wire::Tuning tune(const TuneRules& rules = {}) {
    say("sam", wire::Tune{rules});
    return expect<wire::Tuning>("sam");
  }
  /// "VALUE from SOURCE", of the first job.
  std::string in_force(const std::string& channel, const std::string& key) {
    for (const auto& value : tune().values) {
      if (value.hint.channel == channel && value.hint.key == key) {
        return value.hint.value + " from " + value.source;
      }
    }
    return "";
  }
  std::vector<wire::Lease> leases() {
    std::vector<wire::Lease> all;
    while (const auto lease = take<wire::Lease>("ada")) all.push_back(*lease);
    return all;
  }
  /// Finishes leases, at a microsecond an item, until their size has settled.
  std::vector<wire::Lease> settle(std::vector<wire::Lease> held) {
    for (int turn = 0; turn < 10; ++turn) {
      for (const auto& lease : held) {
        finish("ada", lease, 1e-6 * static_cast<double>(lease.range.size()));
      }
      held = leases();
    }
    return held;
  }
};

TEST_CASE_FIXTURE(Tuned, "tune beats the job file, which beats code, also if it came first") {
  tune({{"j*", {"results", "priority", "3"}}, {"other", {"results", "priority", "9"}}});
  open(1, 1);
  say("sam", wire::SetHints{1, true, {{"results", "priority", "2"}}});
  say("sam", wire::SetHints{1, false, {{"results", "priority", "1"}}});
  CHECK(in_force("results", "priority") == "3 from tune");
  CHECK(in_force("tasks", "priority") == "0 from default");
  tune({{"*", {"results", "priority", "4"}}});
  CHECK(in_force("results", "priority") == "4 from tune");
  tune({{"*", {"results", "priority", "unset"}}, {"j*", {"results", "priority", "unset"}}});
  CHECK(in_force("results", "priority") == "2 from job file");
  say("sam", wire::SetHints{1, true, {}});
  CHECK(in_force("results", "priority") == "1 from code");
}

TEST_CASE_FIXTURE(Tuned, "a bad tune changes nothing, and only a submitter may tune") {
  const auto answer = tune({{"*", {"tasks", "mode", "latency"}}, {"*", {"tasks", "mdoe", "x"}}});
  CHECK(answer.error == "there is no hint 'mdoe'; did you mean 'mode'?");
  CHECK_FALSE(tune({{"*", {"tasks", "mode", "unset"}}}).error.empty());
  join("ada");
  say("ada", wire::Tune{{{"*", {"tasks", "mode", "latency"}}}});
  CHECK(take<wire::Refusal>("ada"));
  CHECK(tune().rules.empty());
}

TEST_CASE_FIXTURE(Tuned, "tasks in latency mode get short leases, and none is queued") {
  join("ada");
  open(1, 1'000'000'000);
  load("ada");
  auto held = settle(leases());
  REQUIRE(held.size() == 2);
  CHECK(held[0].range.size() >= 100'000);
  tune({{"job", {"tasks", "mode", "latency"}}});
  CHECK(expect<wire::HintsInForce>("ada").hints.size() == 1);
  const auto more = leases();
  held.insert(held.end(), more.begin(), more.end());
  held = settle(held);
  REQUIRE(held.size() == 1);
  CHECK(held[0].range.size() <= 10'000);
}

TEST_CASE_FIXTURE(Tuned, "a latency job waits for no place, and makes the others gentle") {
  join("ada");
  open(1, 1000);
  load("ada");
  REQUIRE(leases().size() == 2);
  open(2, 1);
  load("ada");
  CHECK(leases().empty());
  say("sam", wire::SetHints{2, false, {{"tasks", "mode", "latency"}}});
  CHECK(leases().size() == 1);
  const auto news = expect<wire::HintsInForce>("ada");
  CHECK((news.job == 1 && news.gentle));
  mail.clear();
  say("sam", wire::CloseJob{2});
  CHECK_FALSE(expect<wire::HintsInForce>("ada").gentle);
}

TEST_CASE_FIXTURE(Tuned, "results in latency mode, or under a rate limit, may not pile up") {
  SUBCASE("latency") { tune({{"*", {"results", "mode", "latency"}}}); }
  SUBCASE("rate limit") { tune({{"*", {"results", "rate_limit", "2M"}}}); }
  join("ada");
  open(1, 1000);
  load("ada");
  finish("ada", leases().at(0), 1, std::string(std::size_t{1} << 20U, 'x'));
  CHECK(leases().empty());
  say("sam", wire::ResultsTaken{1, std::uint64_t{1} << 20U});
  CHECK(leases().size() == 1);
}

TEST_CASE("rules read back as they were saved, and a damaged file is named") {
  const TemporaryDirectory folder;
  const fs::path file = folder.path() / "rules";
  CHECK(load_rules(file).empty());
  save_rules(file, change_rules({}, {{" two words*", {"files", "rate_limit", "1.5K/s"}}}));
  const TuneRules rules = load_rules(file);
  REQUIRE(rules.size() == 1);
  CHECK(rules[0].jobs == " two words*");
  CHECK(rules[0].hint == wire::Hint{"files", "rate_limit", "1536"});
  write_file(file, "nonsense\n");
  CHECK_THROWS_AS(load_rules(file), InputError);
}

}  // namespace
}  // namespace dicemill
