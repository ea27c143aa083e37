// Run files that a release with other methods wrote: see methods-1/README.md.
#include <csignal>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

std::string old_file(const std::string& name) {
  return read_file(DICEMILL_SOURCE_DIR "/tests/cli/methods-1/" + name);
}

/// A folder with a copy of one of those files.
class OldRun : public Workspace {
 public:
  explicit OldRun(const std::string& name) : file(name + ".run") {
    write(file, old_file(name + ".sqlite"));
  }

  [[nodiscard]] Json resumed(const Words& flags = {}, int status = 0) const {
    return result(Words{"resume", file} + flags, status);
  }

  [[nodiscard]] std::string report() const {
    const Finished done = run({"report", file, "--out", "page.html"});
    REQUIRE_MESSAGE(done.exit.succeeded(), done.err);
    return read_file(path() / "page.html");
  }

  std::string file;
};

bool has_warning(const Json& result, std::string_view part) {
  return contains(result.at("warnings").dump(), part);
}

/// Later releases may add keys, but must keep these.
void check_has_all_of(const Json& result, const Json& old) {
  for (const auto& item : old.items())
    CHECK_MESSAGE(result.at(item.key()) == item.value(), item.key());
}

}  // namespace

TEST_CASE("other methods: a finished run prints as it did, and its file is left as it is") {
  for (const std::string name : {"finished", "mixture", "missed-peak", "called"}) {
    CAPTURE(name);
    const OldRun old(name);
    check_has_all_of(old.resumed(), Json::parse(old_file(name + ".json")));
    CHECK(contains(old.report(), "begun by a release with other methods"));
    CHECK(read_file(old.path() / old.file) == old_file(name + ".sqlite"));
  }
  const OldRun old("finished");
  CHECK(old.run({"resume", old.file}).out == old_file("finished.txt"));
  CHECK(old.run({"resume", old.file, "--csv"}).out == old_file("finished.csv"));
}

TEST_CASE("other methods: a mixture's run is tightened, and reported before and after") {
  const OldRun old("mixture");
  const Json before = old.resumed()["outputs"]["value"];
  CHECK(contains(old.report(), "a mixture of"));
  const Json tight = old.resumed({"--rel-error", "2e-3"});
  CHECK(tight["status"] == "converged");
  CHECK(errors_from(before, tight["outputs"]["value"]["mean"]) < 4);
  CHECK(tight["outputs"]["value"]["error"] < 0.6 * before["error"].get<double>());
  CHECK_FALSE(contains(old.report(), "cannot show where they lay"));
  CHECK(old.resumed() == tight);
}

TEST_CASE("other methods: an interrupted run spends the rest of its budget, and loses nothing") {
  const OldRun old("interrupted");
  const Json result = old.resumed();
  CAPTURE(result);
  CHECK(result["status"] == "completed");
  CHECK(result["samples"] > 1.9e7);
  CHECK(result["samples"] <= 2e7);
  CHECK(result["outputs"]["value"]["error"] < 5.14e-5);  // what it had
  CHECK(errors_from(result["outputs"]["value"], 0.25) < 4);

  const Json raised = old.resumed({"--samples", "4e7"});
  CHECK(raised["samples"] <= 4e7);
  CHECK(raised["outputs"]["value"]["error"] < result["outputs"]["value"]["error"]);
}

TEST_CASE("other methods: the old estimate is printed until there is a better one") {
  const OldRun old("finished");
  const Json before = old.resumed();
  for (const int more : {0, 100}) {
    const std::string budget = std::to_string(before["samples"].get<int>() + more);
    const Json result = old.resumed({"--rel-error", "1e-3", "--samples", budget}, 3);
    CHECK(result["status"] == "sample_limit");
    CHECK(result["outputs"] == before["outputs"]);
    CHECK(has_warning(result, "not had enough samples to confirm"));
  }
  const Json tight = old.resumed({"--samples", "1e9"});
  CHECK(tight["status"] == "converged");
  CHECK(errors_from(tight["outputs"]["value"], 0.25) < 4);
}

TEST_CASE("other methods: a run that was killed within a round goes on, across another kill") {
  const OldRun old("killed");
  CHECK(contains(old.report(), "0.25000"));
  const Json result = old.resumed();
  CHECK(result["status"] == "converged");
  CHECK(errors_from(result["outputs"]["value"], 0.25) < 4);
  // It had 1.3e8 of the 1.5e8 samples that it needs.
  CHECK(result["samples"] > 1.4e8);
  CHECK(result["samples"] < 2e8);
  std::uint64_t samples = 0;
  for (const Json& worker : result["workers"]) samples += worker["samples"].get<std::uint64_t>();
  CHECK(result["samples"] == samples);

  const OldRun again("killed");
  const fs::path file = again.path() / again.file;
  const TestBroker broker;
  const TestWorker worker(broker, "ada");
  for (const int signal : {SIGINT, SIGKILL}) {
    const std::size_t earlier_jobs = Json::parse(broker.status())["jobs"].size();
    Background run({"resume", file, "--farm", broker.token("submit")});
    REQUIRE(eventually([&] {
      const Json jobs = Json::parse(broker.status())["jobs"];
      return run.process().poll() ||
             (jobs.size() > earlier_jobs && jobs.back()["items_done"] > 1000);
    }));
    run.process().signal(signal);
    run.finish();
  }
  CHECK(bits_of(again.resumed()) == bits_of(result));
}

TEST_CASE("other methods: a sweep keeps its finished point, and finishes the others") {
  const OldRun old("sweep");
  const Json points = old.resumed()["points"];
  CHECK(points[0]["samples"] == 5'242'880);
  for (std::size_t i = 0; i < 3; ++i) {
    const Json& point = points[i];
    CAPTURE(point);
    const auto a = static_cast<double>(i + 1);
    CHECK(point["status"] == "converged");
    CHECK(errors_from(point["outputs"]["rest"], a / 4) < 4);
    const Json& bins = point["histograms"]["at"];
    CHECK(errors_from({{"mean", bins["mean"][0]}, {"error", bins["error"][0]}}, a / 16) < 4);
    // The bins are pooled as the outputs are.
    CHECK(bins["mean"][0].get<double>() + bins["mean"][1].get<double>() ==
          doctest::Approx(point["outputs"]["value"]["mean"].get<double>()).epsilon(1e-12));
  }
}

TEST_CASE("other methods: a result that missed a peak is dropped") {
  const Json result = OldRun("missed-peak").resumed({"--rel-error", "1e-4"});
  CHECK(errors_from(result["outputs"]["value"], 2) < 5);
  CHECK(has_warning(result, "gave 1.00095 ± 0.00098, and this one's disagree"));
}

TEST_CASE("other methods: a program that is called gets more calls") {
  const Json result = OldRun("called").resumed({"--samples", "3e4"});
  CHECK(result["samples"] > 2e4);
  CHECK(result["samples"] <= 3e4);
  CHECK(result["outputs"]["value"]["error"] < 0.0022);
  CHECK(errors_from(result["outputs"]["value"], 4) < 4);
}

TEST_CASE("other methods: a user's own sampler is replayed, and gets the bits that it would have") {
  const Json result = OldRun("own-sampler").resumed({"--samples", "4000"});
  CHECK(result["samples"] == 4000);
  CHECK(result["outputs"]["value"]["mean"] == 0.24506600033614628);
}

}  // namespace dicemill
