#include <doctest/doctest.h>

#include "common/base/os/files.hpp"
#include "dicemill/dicemill.hpp"

namespace dicemill {

TEST_CASE("a study that is stopped again and again resumes to the bits of an unbroken one") {
  const TemporaryDirectory folder;
  Job job = integral_job("load[0] + load[1]", {});
  job.model.inputs = {
      {.name = "load", .distribution = Distribution::gumbel, .second = 1, .count = 2}};
  job.model.statistics = {{.output = "value", .quantiles = {0.999999}, .sensitivity = true}};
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

}  // namespace dicemill
