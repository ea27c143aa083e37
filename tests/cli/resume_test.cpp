#include <csignal>
#include <random>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

const Words one_thread = {"--device", "cpu", "--threads", "1"};

void write_job(const Workspace& here, const std::string& more = "") {
  fs::create_directories(here.path() / "job/code");
  here.write("job/shape.h", "#define WIDTH 0.1\n");
  here.write("job/gain.csv", "2\n");
  here.write("job/code/peak.c", R"(#include <math.h>
    #include "../shape.h"
    void model(Sample *s) {
      double r = (s->x[0] - s->param.centre) / WIDTH;
      s->out.value = table(s, gain, 0, 0) * exp(-r * r) * uniform(s);
      tally(s, at, s->x[0], s->out.value);
    })");
  here.write("job/peak.toml", R"([model]
    source = "code/peak.c"
    dimensions = 1
    [parameters]
    centre = 0.5
    [tables]
    gain = "gain.csv"
    [histograms]
    at = { range = [0, 1], bins = 4 }
    [derived]
    scaled = "value / centre"
    )" + more);
}

std::uint64_t samples_of_workers(const Json& result) {
  std::uint64_t samples = 0;
  for (const Json& worker : result["workers"]) samples += worker["samples"].get<std::uint64_t>();
  return samples;
}

}  // namespace

TEST_CASE("a finished run prints again, and is tightened without its files") {
  const Workspace here;
  write_job(here);
  const Json loose = here.result({"run", "job/peak.toml", "--rel-error", "1e-2"});
  const Json fresh = here.result({"run", "job/peak.toml", "--rel-error", "5e-4"});
  CHECK(loose["run_file"] == "peak-1.run");
  CHECK(fresh["run_file"] == "peak-2.run");
  const fs::path file = here.path() / "peak-1.run";
  CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  fs::remove_all(here.path() / "job");
  CHECK(here.result({"resume", "peak-1.run"}) == loose);

  const Json tight = Workspace().result({"resume", file, "--rel-error", "5e-4"});
  CHECK(bits_of(tight) == bits_of(fresh));
  CHECK(samples_of_workers(tight) == tight["samples"]);
  CHECK(contains(here.complaint({"resume", file, "--rel-error", "1e-3"}, 2), "looser"));
  CHECK(contains(here.complaint({"resume", file, "--seed", "2"}, 2), "would change the run"));
}

TEST_CASE("a run that is killed at random moments gets the bits of one left alone") {
  const Workspace here;
  const TestBroker broker;
  const TestWorker worker(broker, "ada");
  const Words farm = {"--farm", broker.token("submit")};
  // Slow, so that the kills fall in training and inside rounds.
  const Words job = Words{"integrate",
                          "({ double y = x[0]; for (int i = 0; i < 4000 + y; i++) y = sqrt(y + 1); "
                          "y * exp(-30 * x[0] * x[1]); })",
                          "--dim=2", "--samples=4e4"} +
                    farm;
  const fs::path file = here.path() / "killed.run";
  std::minstd_rand chance(3);
  for (int sitting = 0; sitting < 4; ++sitting) {
    Background run(sitting == 0 ? job + Words{"--run-file", file} : Words{"resume", file} + farm);
    const auto moment = 300 + chance() % 4000;
    REQUIRE(eventually([&] {
      const Json jobs = Json::parse(broker.status())["jobs"];
      return run.process().poll() || (!jobs.empty() && jobs.back()["items_done"] > moment);
    }));
    // Ctrl-C leaves a part of a round for the next kill to find.
    run.process().signal(sitting % 2 == 0 ? SIGKILL : SIGINT);
    run.finish();
  }
  const Json resumed = here.result(Words{"resume", file} + farm);
  CHECK(bits_of(resumed) == bits_of(here.result(job)));
  CHECK(samples_of_workers(resumed) == resumed["samples"]);
}

TEST_CASE("a live run commits as it goes, and keeps a second one out") {
  const Workspace here;
  const fs::path file = here.path() / "live.run";
  Background run(Words{"integrate", "uniform(s)", "--samples=1e15", "--run-file", file} +
                 one_thread);
  REQUIRE(eventually([&] { return fs::exists(file) && fs::file_size(file) > 0; }));
  CHECK(contains(here.complaint({"resume", file}, 2), "in use"));
  const auto size = fs::file_size(file);
  REQUIRE(eventually(
      [&] { return fs::file_size(file) > size && !fs::exists(file.string() + "-journal"); }));
  run.process().signal(SIGKILL);
  run.finish();
  const Json result = here.result({"resume", file, "--time-limit", "1ms"});
  CHECK(result["samples"] > 1000);
}

TEST_CASE("a full disk, and files that cannot be resumed") {
  const Workspace here;
  const Words job = {"integrate", "x[0] * uniform(s)", "--dim=1", "--rel-error=1e-9"};
  const Json first = here.result(job + Words{"--samples=100", "--run-file=a.run"}, 3);
  CHECK(contains(first["warnings"].back(), "`dicemill resume a.run --samples 1000`"));
  const std::string bytes = read_file(here.path() / "a.run");
  CHECK(contains(here.complaint(job + Words{"--run-file=a.run"}, 2), "exists already"));

  // On a farm, so that the limit binds only the submitter.
  const TestBroker broker;
  const TestWorker worker(broker, "ada");
  const Words more = {"resume", "a.run", "--samples=3e6", "--farm", broker.token("submit")};
  const Finished full =
      run_command({.arguments = Words{"prlimit", "--fsize=" + std::to_string(bytes.size() + 4096),
                                      DICEMILL_PROGRAM} +
                                more,
                   .directory = here.path()});
  CHECK(full.exit.status == 1);
  CHECK_MESSAGE(contains(full.err, "cannot write a.run"), full.err);
  CHECK(here.result(more, 3)["samples"] > 1e6);

  const auto refusal_of = [&](const std::string& content) {
    here.write("b.run", content);
    std::string message = here.complaint({"resume", "b.run"}, 2);
    CHECK(read_file(here.path() / "b.run") == content);
    return message;
  };
  constexpr std::size_t version_byte = 63;
  CHECK(contains(refusal_of(std::string(bytes).replace(version_byte, 1, "\77")), "newer dicemill"));
  CHECK(contains(refusal_of(bytes.substr(0, bytes.size() / 2)), "damaged"));
  CHECK(contains(refusal_of("[model]\nexpression = \"1\"\n"), "not a run file"));
  CHECK(contains(refusal_of(""), "not a run file"));
  CHECK(contains(here.complaint({"resume", "c.run"}, 2), "cannot open"));
}

TEST_CASE("a sweep's row equals its own run, and its points share a time limit" *
          doctest::test_suite("long")) {
  const Workspace here;
  write_job(here, "[sweep]\ncentre = [0.25, 0.75]\n");
  const Words job = Words{"run", "job/peak.toml"} + one_thread;
  CHECK(contains(here.complaint(job + Words{"--set", "derived.bad=valeu"}, 2), "'value'"));
  CHECK(contains(here.run(job + Words{"--json", "--csv"}).err, "contradict"));
  const Json sweep = here.result(job);
  CHECK(sweep["run_file"] == "peak-1.run");
  CHECK(sweep["points"][1]["parameters"] == Json{{"centre", 0.75}});
  CHECK(bits_of(sweep["points"][1]) ==
        bits_of(here.result(job + Words{"--set", "parameters.centre=0.75"})));
  CHECK(here.run({"resume", "peak-1.run", "--csv"})
            .out.starts_with("centre,value_mean,value_error,scaled_mean,scaled_error,status,"
                             "samples\n0.25,0."));
  CHECK(here.result({"resume", "peak-1.run"})["differences"] == sweep.at("differences"));
  CHECK(contains(here.run({"resume", "peak-1.run", "--differences"}).out,
                 "== from centre = 0.25 to centre = 0.75\nvalue difference "));
  CHECK(here.run({"resume", "peak-1.run", "--differences", "--csv"})
            .out.starts_with("parameter,to,centre,value_difference,"));

  // The last point gets its share of the time, which on a slow machine must be longer.
  bool has_grown = false;
  for (int seconds = 2; seconds <= 32 && !has_grown; seconds *= 4) {
    const Json timed = here.result({"resume", "peak-1.run", "--rel-error=1e-9",
                                    "--time-limit=" + std::to_string(seconds) + "s"},
                                   3);
    CHECK(timed["status"] == "time_limit");
    has_grown = timed["points"][1]["samples"] > sweep["points"][1]["samples"];
  }
  CHECK(has_grown);
}

TEST_CASE("a run file of format 1 still opens") {
  const Workspace here;
  here.write("old.run", read_file(DICEMILL_SOURCE_DIR "/tests/cli/format-1.sqlite"));
  Json result = here.result({"resume", "old.run"});
  CHECK(result.erase("differences") == 1);  // that release had none
  CHECK(result == Json::parse(read_file(DICEMILL_SOURCE_DIR "/tests/cli/format-1.json")));
}

}  // namespace dicemill
