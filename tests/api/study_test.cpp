#include <doctest/doctest.h>

#include <algorithm>

#include "common/base/os/files.hpp"
#include "dicemill/dicemill.hpp"

namespace dicemill {
namespace {

Job study_of_loads() {
  Job job = integral_job("load[0] + share * load[1]", {});
  job.model.parameters = {{"share", 1}};
  job.model.inputs = {
      {.name = "load", .distribution = Distribution::gumbel, .second = 1, .count = 2}};
  job.model.statistics = {{.output = "value", .quantiles = {0.999999}, .sensitivity = true}};
  return job;
}

}  // namespace

TEST_CASE("a study that is stopped again and again resumes to the bits of an unbroken one") {
  const TemporaryDirectory folder;
  Job job = study_of_loads();
  job.looks = 1 << 15;
  job.goal.rel_error = 2e-3;
  Farm farm({.farm = "", .device = "cpu"});
  const Result whole = farm.run(job).points.at(0);
  REQUIRE(whole.status == Status::converged);
  REQUIRE(whole.names == estimate_names(job.model));

  const fs::path file = folder.path() / "broken.run";
  std::uint64_t stop_at = whole.samples / 30;
  const auto goes_on = [&](const Progress& progress) { return progress.samples < stop_at; };
  Result broken = farm.run(job, {.run_file = file, .on_progress = goes_on}).points.at(0);
  CHECK(broken.status == Status::interrupted);
  while (broken.status == Status::interrupted) {
    stop_at *= 4;
    broken = farm.resume(file, {}, {.on_progress = goes_on}).points.at(0);
  }
  CHECK(broken.samples == whole.samples);
  for (std::size_t i = 0; i < whole.outputs.size(); ++i) {
    CHECK(broken.outputs.at(i).mean == whole.outputs[i].mean);
    CHECK(broken.outputs.at(i).error == whole.outputs[i].error);
  }

  std::size_t rows = 0;
  farm.samples(file, {.count = 500}, [&](const Samples& part) { rows += part.rows(); });
  CHECK(rows == 500);
  CHECK(RunReader(file).kept_samples(0).columns.back() == "weight");
}

TEST_CASE("a sweep of a study that is stopped again and again resumes to the same bits") {
  const TemporaryDirectory folder;
  Job job = study_of_loads();
  job.sweep = {{"share", {1, 2, 3, 4, 5, 6, 7, 8, 9}}};
  job.goal.samples = 4000;
  Farm farm({.farm = "", .device = "cpu"});
  const JobResult whole = farm.run(job);

  const fs::path file = folder.path() / "broken.run";
  std::size_t stop_at = 0;
  const auto goes_on = [&](const Progress& progress) {
    return progress.point < stop_at || progress.samples < 1000;
  };
  JobResult broken = farm.run(job, {.run_file = file, .on_progress = goes_on});
  CHECK(broken.status() == Status::interrupted);
  while (broken.status() == Status::interrupted) {
    stop_at += 3;
    broken = farm.resume(file, {}, {.on_progress = goes_on});
  }
  for (std::size_t point = 0; point < whole.points.size(); ++point) {
    const auto &resumed = broken.points.at(point).outputs, &unbroken = whole.points[point].outputs;
    CHECK(std::ranges::equal(resumed, unbroken, [](const Estimate& one, const Estimate& other) {
      return one.mean == other.mean && one.error == other.error;
    }));
  }
}

TEST_CASE("a run with paths resumes from its file, whose samples show their steps") {
  const TemporaryDirectory folder;
  Job job = integral_job("pow(path[1][0] + path[1][39], 2) * load", {});
  job.model.inputs = {
      {.name = "path", .distribution = Distribution::brownian, .first = 40, .count = 2},
      {"load", Distribution::uniform, 1, 2}};
  job.goal.samples = 20'000;
  Farm farm({.farm = "", .device = "cpu"});
  const Estimate whole = farm.run(job).points.at(0).outputs.at(0);
  CHECK(std::fabs(whole.mean - 3) < 4 * whole.error.value_or(0));

  const fs::path file = folder.path() / "broken.run";
  const auto goes_on = [](const Progress& progress) { return progress.samples < 2000; };
  CHECK(farm.run(job, {.run_file = file, .on_progress = goes_on}).points.at(0).status ==
        Status::interrupted);
  CHECK(farm.resume(file, {}, {}).points.at(0).outputs.at(0).mean == whole.mean);
  farm.samples(file, {.count = 1}, [&](const Samples& part) {
    const std::vector<double>& row = part.cells;
    CHECK(part.columns.at(79) == "path[1][39]");
    CHECK(row.at(81) == doctest::Approx(std::pow(row[40] + row[79], 2) * row[80]));
  });
}

}  // namespace dicemill
