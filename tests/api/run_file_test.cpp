#include <doctest/doctest.h>

#include <cmath>

#include "common/base/os/files.hpp"
#include "dicemill/dicemill.hpp"

namespace dicemill {
namespace {

TEST_CASE("a run file gives back the job and the result, and the rounds that led to it") {
  const TemporaryDirectory folder;
  const std::string code = "void model(Sample *s) { s->out.value = exp(-s->param.a * s->x[0]); }";
  write_file(folder.path() / "model.c", code);
  const Job job{.model = {.source = folder.path() / "model.c", .bounds = {{0, INFINITY}}},
                .method = "vegas",
                .goal = {.samples = 200'000},
                .sweep = {{"a", {1, 2}}}};
  const JobResult ran =
      Farm({.farm = "", .device = "cpu"}).run(job, {.run_file = folder.path() / "a.run"});

  const RunReader run(ran.run_file);
  CHECK(job_file_text(run.job()) == job_file_text(ran.job));
  CHECK(run.sources().at(job.model.source) == code);
  CHECK_FALSE(run.is_running());
  REQUIRE(run.points() == 2);
  const Result& last = ran.points[1];
  CHECK(run.result().points[1].outputs.at(0).mean == last.outputs.at(0).mean);
  CHECK(run.point(1).has_ended);

  std::uint64_t samples = 0;
  bool has_map = false;
  run.each_round(1, [&](const RoundSummary& summary) {
    const Round round = run.proposal({1, summary.round});
    CHECK(round.samples() == summary.samples);
    CHECK(round.parameters == std::vector<double>{2});
    has_map |= round.map.bins > 0;
    samples += summary.samples_done;
  });
  CHECK(has_map);
  CHECK(samples == last.samples);

  RoundEstimate latest;
  run.each_estimate(1, "value", [&](const RoundEstimate& step) { latest = step; });
  CHECK(latest.estimate.mean == last.outputs[0].mean);

  std::uint64_t shared = 0;
  run.each_share([&](const DeviceShare& share) { shared += share.samples; });
  CHECK(shared == ran.points[0].samples + last.samples);
  double end = 0;
  run.each_span([&](const Span& span) { end = span.end; });
  CHECK(end > 0);
  CHECK(end == run.seconds());

  CHECK_THROWS_WITH(static_cast<void>(run.point(2)), doctest::Contains("choose from 0 to 1"));
  CHECK_THROWS_WITH(static_cast<void>(run.proposal({0, 9999})), doctest::Contains("no round 9999"));
  CHECK_THROWS_WITH(RunReader{job.model.source}, doctest::Contains("is not a run file"));
}

TEST_CASE("a reader that stays open follows a run, and does not hold it up") {
  const TemporaryDirectory folder;
  const fs::path file = folder.path() / "a.run";
  Job job = integral_job("x[0]", {{0, 1}});
  job.method = "plain";
  job.goal.time_limit_seconds = 600;
  std::optional<RunReader> run;
  const auto has_no_estimate = [&](const Progress&) {
    if (!run) run.emplace(file);
    CHECK(run->is_running());
    return run->point(0).result.outputs.empty();
  };
  const JobResult ran = Farm({.farm = "", .threads = 1, .device = "cpu"})
                            .run(job, {.run_file = file, .on_progress = has_no_estimate});
  CHECK(ran.status() == Status::interrupted);
  CHECK(RunReader(file).point(0).result.samples == ran.points[0].samples);
}

}  // namespace
}  // namespace dicemill
