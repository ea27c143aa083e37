#include "sampler/job/job_file.hpp"

#include <limits>

#include "tests/sampler/job_folder.hpp"

namespace dicemill {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

void check_input(const Input& input, const Input& expected) {
  CHECK(input.name == expected.name);
  CHECK(input.distribution == expected.distribution);
  CHECK(input.first == expected.first);
  CHECK(input.second == expected.second);
}

}  // namespace

TEST_CASE("a job file with only a source gets the defaults") {
  const JobFolder folder;
  const Job job = folder.read(model_lines);
  CHECK(job.name == "job");
  CHECK(job.model.source == folder.path() / "model.c");
  CHECK(job.model.bounds.empty());
  CHECK(job.model.outputs == std::vector<std::string>{"value"});
  CHECK(job.model.timeout_seconds == 3600);
  CHECK(job.method == "auto");
  CHECK(job.seed == 1);
  CHECK(!job.goal.rel_error);
  CHECK(!job.goal.samples);
}

TEST_CASE("every key of a job file is read, in the file's order") {
  const JobFolder folder;
  folder.write("spectrum.csv", "energy,flux\n1,0.5\n2,0.25\n");
  const Job job = folder.read(R"(name = "slab"
[model]
source = "model.c"
bounds = [[0, 2.5], [-inf, inf], ["-inf", 3]]
outputs = ["forward", "back"]
timeout = "10m"
[inputs]
load = { normal = { mean = 150, sd = 25 } }
strength.lognormal = { mu = 5.5, sigma = 0.1 }
c = { uniform = [1, 2] }
b = { uniform = { min = 3, max = 4 } }
a = { exponential = { rate = 4 } }
[parameters]
zeta = 0.1
albedo = 2
[tables]
spectrum = "spectrum.csv"
[histograms]
dose = { range = [[-1, 1], [1, 100]], bins = [4, 2], scale = ["linear", "log"] }
depth = { edges = [0, 1, 10] }
[sampler]
method = "vegas"
rel_error = 1e-4
abs_error = 1e-9
samples = 5e9
time_limit = 90
seed = "18446744073709551615"
)");
  const Model& model = job.model;
  CHECK(job.name == "slab");
  REQUIRE(model.bounds.size() == 3);
  CHECK(model.bounds[0].high == 2.5);
  CHECK(model.bounds[1].high == infinity);
  CHECK(model.bounds[2].low == -infinity);
  CHECK(model.outputs == std::vector<std::string>{"forward", "back"});
  CHECK(model.timeout_seconds == 600);

  REQUIRE(model.inputs.size() == 5);
  check_input(model.inputs[0], {"load", Distribution::normal, 150, 25});
  check_input(model.inputs[1], {"strength", Distribution::lognormal, 5.5, 0.1});
  check_input(model.inputs[2], {"c", Distribution::uniform, 1, 2});
  check_input(model.inputs[3], {"b", Distribution::uniform, 3, 4});
  check_input(model.inputs[4], {"a", Distribution::exponential, 0.25, 0});

  CHECK(model.parameters.at(0).name == "zeta");
  CHECK(model.parameters.at(0).value == 0.1);
  CHECK(model.parameters.at(1).value == 2);
  CHECK(model.tables.at(0).name == "spectrum");
  CHECK(model.tables.at(0).cells == std::vector<double>{1, 0.5, 2, 0.25});

  using Axes = std::vector<std::vector<double>>;
  CHECK(model.histograms.at(0).name == "dose");
  CHECK(model.histograms.at(0).edges == Axes{{-1, -0.5, 0, 0.5, 1}, {1, 10, 100}});
  CHECK(model.histograms.at(1).edges == Axes{{0, 1, 10}});

  CHECK(job.method == "vegas");
  CHECK(job.goal.rel_error == 1e-4);
  CHECK(job.goal.abs_error == 1e-9);
  CHECK(job.goal.samples == 5'000'000'000U);
  CHECK(job.goal.time_limit_seconds == 90);
  CHECK(job.seed == 18'446'744'073'709'551'615U);
}

TEST_CASE("a job file from Windows is read, and its expression knows its line") {
  const JobFolder folder;
  const Job job = folder.read("\xef\xbb\xbf[model]\r\ndimensions = 2\r\nexpression = 'x[1]'\r\n");
  CHECK(job.model.bounds.size() == 2);
  CHECK(job.model.expression == "x[1]");
  CHECK(job.model.expression_origin == (folder.path() / "job.toml:3").string());
}

TEST_CASE("flags beat --set, which beats the file") {
  const JobFolder folder;
  const Job job = folder.read(
      model_lines + "[inputs]\nload.normal = { mean = 1, sd = 2 }\n[parameters]\nb = 1\na = 2\n" +
          "[sampler]\nseed = 1\nsamples = 10\nrel_error = 0.1\n",
      {.seed = "3",
       .name = "other",
       .set = {"sampler.seed=2", "sampler.samples=1e3", "parameters.b=7", "parameters.b = .5",
               "inputs.load.normal.sd=4", "sampler.method=plain", "model.outputs=['u', 'v']"}});
  CHECK(job.name == "other");
  CHECK(job.seed == 3);
  CHECK(job.goal.samples == 1000);
  CHECK(job.goal.rel_error == 0.1);
  CHECK(job.method == "plain");
  CHECK(job.model.parameters.at(0).name == "b");
  CHECK(job.model.parameters.at(0).value == 0.5);
  CHECK(job.model.outputs == std::vector<std::string>{"u", "v"});
  check_input(job.model.inputs.at(0), {"load", Distribution::normal, 1, 4});
}

TEST_CASE("an expression takes its bounds and names from the command line") {
  const Job job = expression_job("x[0]", "2", "0:1, -inf:inf",
                                 {.set = {"parameters.a=2", "inputs.load={normal={mean=1,sd=2}}"}});
  CHECK(job.model.expression == "x[0]");
  CHECK(job.model.expression_origin == "the expression");
  CHECK(job.model.bounds.at(1).low == -infinity);
  CHECK(job.model.parameters.at(0).value == 2);
  check_input(job.model.inputs.at(0), {"load", Distribution::normal, 1, 2});

  const auto repeated = expression_job("x[0]", "3", "-1:2", {}).model.bounds;
  REQUIRE(repeated.size() == 3);
  CHECK(repeated[2].low == -1);
  CHECK(repeated[2].high == 2);
  CHECK(expression_job("x[0]", "4", {}, {}).model.bounds.at(3).high == 1);
}

TEST_CASE("a goal is read from flags") {
  const Goal goal = goal_of({.samples = "1e6", .time_limit = "8h"});
  CHECK_FALSE(goal.rel_error);
  CHECK(goal.samples == 1'000'000);
  CHECK(goal.time_limit_seconds == 28800);
  CHECK_THROWS_AS(goal_of({.rel_error = "0"}), InputError);
}

}  // namespace dicemill
