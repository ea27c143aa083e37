// From a broker's spans, through a run file, to the ledger.
#include "cli/imbalance/ledger.hpp"

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <numeric>

#include "common/base/error.hpp"
#include "common/base/readable.hpp"
#include "sampler/rounds/span_recorder.hpp"
#include "sampler/store/run_file.hpp"
#include "tests/cli/workspace.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;
using doctest::Approx;

wire::TimeSpan told(const std::string& worker, wire::BatchId batch, double begin,
                    const std::map<TimeKind, double>& kinds, bool held_up = false) {
  Times seconds;
  for (const auto& [kind, part] : kinds) seconds[kind] = part;
  return {
      worker, "cpu", 1, batch, begin, begin + seconds.sum(), {seconds.of.begin(), seconds.of.end()},
      held_up};
}

/// A run whose job has the number 1, and whose rounds 0, 1, ... are the batches 2, 3, ...
struct BookedRun {
  explicit BookedRun(std::size_t rounds = 2) {
    for (std::size_t round = 0; round < rounds; ++round) {
      book.begin_round({0, round});
      book.add_batch(round + 2);
    }
  }
  void add(std::vector<wire::TimeSpan> spans, Duration opened = {}) {
    book.add({TimePoint() + 1h + opened, {1, std::move(spans)}});
  }
  Ledger read(RoundRange rounds = {}) {
    REQUIRE(file.commit());
    return read_ledger(RunReader(file.path()), rounds);
  }

  TemporaryDirectory folder;
  RunFile file{folder.path() / "a.run", {}, {}};
  SpanRecorder book{0, [this](const Span& span) { file.save_span(span); }};
};

TEST_CASE_FIXTURE(BookedRun, "a live run's ledger has its rounds, and who held each up") {
  using enum TimeKind;
  add({told("bob", 2, 0, {{computing, 1}, {round_end, 2}}),
       told("ada", 2, 0, {{computing, 3}}, true), told("cy", 2, 0, {{yielded, 3}}),
       told("ada", 3, 3, {{computing, 1}, {round_end, 3}}),
       told("bob", 3, 3, {{computing, 4}}, true), told("cy", 3, 3, {{round_end, 4}})});
  const Ledger ledger = read();
  REQUIRE(ledger.rounds.size() == 2);
  CHECK(ledger.seconds.sum() == 21);
  CHECK(ledger.end == 7);
  CHECK(ledger.worst_rounds == std::vector<std::size_t>{1, 0});
  CHECK(ledger.devices.at(ledger.rounds[0].held_up_by.value_or(9)).worker == "ada");
  CHECK(ledger.devices.at(ledger.rounds[1].held_up_by.value_or(9)).worker == "bob");
  CHECK(ledger.rounds[0].busy.size() == 2);
  REQUIRE(ledger.rounds[1].busy.size() == 3);
  CHECK(ledger.rounds[1].busy[1].seconds == 4);

  const Ledger part = read({1, 1});
  CHECK(part.begin == 3);
  CHECK(part.seconds[round_end] == 7);
  CHECK(read({.first = 2}).devices.empty());
}

TEST_CASE_FIXTURE(BookedRun, "a device that hardly computed is not taken for a slow one") {
  using enum TimeKind;
  add({told("a", 2, 0, {{computing, 2}}),
       told("b", 2, 0, {{computing, 0.001}, {round_end, 1.999}})});
  REQUIRE(file.commit());
  Database(file.path())
      .script(
          "INSERT INTO shares VALUES (0, 0, 'a', 'cpu', 1000000, 2), (0, 0, 'b', 'cpu', 1, 0.001)");
  CHECK(read().shares[computing] == Approx(0.5).epsilon(0.001));
}

TEST_CASE_FIXTURE(BookedRun, "an idle second costs as much as the device is fast") {
  using enum TimeKind;
  add({told("fast", 2, 0, {{computing, 1}, {round_end, 1}}), told("slow", 2, 0, {{computing, 2}})});
  REQUIRE(file.commit());
  Database(file.path())
      .script(
          "INSERT INTO shares VALUES (0, 0, 'fast', 'cpu', 90, 1), (0, 0, 'slow', 'cpu', 20, 2)");
  // Together they could have done 200 samples.
  CHECK(read().shares[computing] == Approx(110.0 / 200));
  CHECK(efficiency_line(file.path()) ==
        "efficiency 55.0%; largest loss: 45.0% waiting for the round's end");
}

TEST_CASE_FIXTURE(BookedRun, "the time without a broker is lost to the devices that stayed") {
  using enum TimeKind;
  wire::TimeSpan leaving = told("bob", 3, 0, {{computing, 1}});
  leaving.left = true;
  add({told("ada", 3, 0, {{computing, 2}}), leaving, told("cy", 3, 0, {{computing, 2}})});
  add({told("ada", 0, 0.5, {{loading, 1}}), told("bob", 3, 1, {{loading, 1}})}, 5s);
  const Ledger ledger = read();
  CHECK(ledger.rounds.size() == 1);
  CHECK(ledger.devices.at(0).seconds[lost] == 3.5);
  CHECK(ledger.seconds[lost] == 3.5);
  CHECK(ledger.end == 7);
}

TEST_CASE_FIXTURE(BookedRun, "work that is taken back is lost, and work done again is duplicated") {
  using enum TimeKind;
  book.take_back({0, 1});
  book.begin_round({0, 0}, true);
  book.add_batch(4);
  add({told("ada", 2, 0, {{computing, 1}}), told("ada", 3, 1, {{computing, 2}}),
       told("ada", 4, 3, {{computing, 4}})});
  const Times seconds = read().seconds;
  CHECK(seconds[computing] == 1);
  CHECK(seconds[lost] == 2);
  CHECK(seconds[duplicated] == 4);
}

TEST_CASE_FIXTURE(BookedRun,
                  "a sweep's round that ended before an older one counts towards speed") {
  using enum TimeKind;
  book.begin_round({1, 0});
  book.add_batch(4);
  book.begin_round({2, 0});
  book.add_batch(5);
  // While ada computes the round of point 1, bob begins and ends that of point 2.
  add({told("ada", 4, 0, {{computing, 2}}), told("bob", 4, 0, {{computing, 1}, {round_end, 1}})});
  REQUIRE(file.commit());
  Database(file.path())
      .script("INSERT INTO shares VALUES (1, 0, 'ada', 'cpu', 20, 2), (2, 0, 'bob', 'cpu', 90, 1)");
  const Ledger ledger = read();
  CHECK(ledger.devices.at(1).speed == 90);
  CHECK(ledger.shares[computing] == Approx(110.0 / 200));
}

TEST_CASE("a long run keeps few spans, and all of its time") {
  std::size_t rounds = 1;
  SUBCASE("in one round") {}
  SUBCASE("in many") { rounds = 10'000; }
  BookedRun run(rounds);
  for (std::size_t i = 0; i < 10'000; ++i) {
    run.add({told("ada", 2 + i % rounds, static_cast<double>(i), {{TimeKind::computing, 1}})});
  }
  const Ledger ledger = run.read();
  CHECK(ledger.timeline.size() <= 1001);
  CHECK(ledger.seconds.sum() == 10'000);
  double until = 0;
  for (const LedgerSpan& span : ledger.timeline)
    CHECK(span.begin == std::exchange(until, span.end));
  CHECK(until == 10'000);
  CHECK(fs::file_size(run.file.path()) < 112'000 + 40 * rounds);
}

TEST_CASE_FIXTURE(BookedRun, "a file that has no ledger to give is refused with the cause") {
  add({told("ada", 2, 0, {{TimeKind::computing, 1}})});
  REQUIRE(file.commit());
  fs::path path = file.path();
  std::string cause;
  SUBCASE("missing") { path += "x", cause = "cannot open"; }
  SUBCASE("foreign") { write_file(path += "x", "step,rank,seconds\n"), cause = "not a run file"; }
  SUBCASE("newer") { Database(path).script("PRAGMA user_version = 9"), cause = "newer dicemill"; }
  SUBCASE("edited") { Database(path).script("UPDATE spans SET lost = -1"), cause = "is damaged"; }
  SUBCASE("cut short") { fs::resize_file(path, fs::file_size(path) / 2), cause = "is damaged"; }
  CHECK_THROWS_WITH_AS(read_ledger(RunReader(path)), doctest::Contains(cause.c_str()), InputError);
}

TEST_CASE("a real sweep and its resumption end with their efficiency, and make one ledger") {
  const Workspace here;
  here.write("m.c", "void model(Sample *s) { s->out.value = s->param.a * s->x[0]; }\n");
  here.write("m.toml", "[model]\nsource = 'm.c'\ndimensions = 1\n[sweep]\na = [1, 2]\n");
  const Finished run =
      here.run({"run", "m.toml", "--method=plain", "--samples=1e5", "--device=cpu"});
  CHECK_MESSAGE(contains(run.err, "; largest loss: "), run.err);
  const Ledger first = read_ledger(RunReader(here.path() / "m-1.run"));
  CHECK(contains(here.run({"resume", "m-1.run", "--samples=1e6", "--device=cpu"}).err,
                 "efficiency "));
  const Ledger both = read_ledger(RunReader(here.path() / "m-1.run"));

  REQUIRE(both.devices.size() == 1);
  CHECK(both.devices[0].speed > 0);
  CHECK(both.seconds[TimeKind::computing] > first.seconds[TimeKind::computing]);
  CHECK(both.seconds[TimeKind::lost] == 0);
  CHECK(std::to_string(both.rounds.size()) ==
        Database(here.path() / "m-1.run").run("SELECT count(*) FROM rounds").at(0).at(0));
  double until = 0;
  for (const LedgerSpan& span : both.timeline) CHECK(span.begin >= std::exchange(until, span.end));
}

TEST_CASE("the time of points that ran side by side is counted once") {
  const Workspace here;
  std::vector<int> values(30);
  std::iota(values.begin(), values.end(), 1);
  here.write("s.toml", fmt::format("[model]\nexpression = 'exp(-a * x[0] * x[1])'\ndimensions = 2\n"
                                   "[sweep]\na = [{}]\n",
                                   fmt::join(values, ", ")));
  const Json result = here.result({"run", "s.toml", "--device=cpu", "--run-file=s.run"});
  const RunReader run(here.path() / "s.run");
  const Ledger ledger = read_ledger(run);
  REQUIRE_FALSE(std::ranges::is_sorted(ledger.rounds, {}, &LedgerRound::point));

  REQUIRE(ledger.devices.size() == 1);
  const LedgerDevice& device = ledger.devices[0];
  CHECK(device.seconds.sum() == Approx(ledger.end - ledger.begin).epsilon(1e-3));
  CHECK(device.speed * device.seconds[TimeKind::computing] ==
        Approx(result.at("samples").get<double>()));
  double until = 0;
  for (const LedgerRound& round : ledger.rounds) {
    CHECK(round.begin >= std::exchange(until, round.end) - 1e-5);
  }

  const Json imbalance = here.result({"imbalance", "s.run"});
  CHECK(imbalance.at("imbalance_seconds") == 0);
  CHECK(imbalance.at("busiest_seconds").get<double>() ==
        Approx(device.seconds[TimeKind::computing]));

  double of_points = 0;
  for (const Result& point : run.result().points) of_points += point.seconds;
  REQUIRE(here.run({"report", "s.run"}).exit.succeeded());
  const std::string page = read_file(here.path() / "s.html");
  CHECK(contains(page, "30 points: converged"));
  CHECK(contains(page, "<dt>Time</dt><dd>" + readable_seconds(std::min(of_points, ledger.end))));
}

}  // namespace
}  // namespace dicemill
