#include "tests/cli/workspace.hpp"

namespace dicemill {

TEST_CASE("the Ising model and the rare event match their exact values" *
          doctest::test_suite("long")) {
  const Workspace here;
  const Json ising = here.result({"run", example("ising.toml"), "--rel-error", "1e-3"})["points"];
  CHECK(errors_from(ising[0]["outputs"]["energy"], -1.7455306689909191) < 4);
  CHECK(errors_from(ising[1]["outputs"]["energy"], -0.8176893678695545) < 4);

  const Words few = {"run", example("ising.toml"), "--samples", "32", "--device"};
  CHECK(bits_of(here.result(few + Words{"opencl"}, 3)["points"][1]) ==
        bits_of(here.result(few + Words{"cpu"}, 3)["points"][1]));

  const Json rare = here.result({"run", example("rare.toml")});
  CHECK(errors_from(rare["outputs"]["probability"], 2.866515718791939e-07) < 4);
}

TEST_CASE("the Python sampler traces its threshold, and is replayed on resume") {
  const Workspace here;
  const Words job = {"run", example("threshold.toml")};
  const Json whole = here.result(job);
  CHECK(whole["status"] == "completed");
  CHECK(errors_from(whole["outputs"]["crossing at 1.125"], 1.82038789138615 / 1.125) < 4);
  CHECK(errors_from(whole["outputs"]["crossing at 1.875"], 1.82038789138615 / 1.875) < 4);

  const Json cut = here.result(job + Words{"--samples", "3e5", "--run-file", "cut.run"}, 3);
  CHECK(cut["status"] == "sample_limit");
  CHECK(bits_of(here.result({"resume", "cut.run", "--samples", "1e8"})) == bits_of(whole));
}

TEST_CASE("regions goes on from a budget of one sample") {
  const Workspace here;
  const Words job = {"integrate", "x[0] * x[1]", "--dim", "2", "--method", "regions"};
  CHECK(here.result(job + Words{"--samples", "1", "--run-file", "a.run"})["samples"] == 1);
  for (const char* budget : {"200", "20000"}) {
    const Json resumed = here.result({"resume", "a.run", "--samples", budget});
    CHECK(resumed["samples"] > 0.95 * std::stod(budget));
    CHECK(errors_from(resumed["outputs"]["value"], 0.25) < 4);
  }
}

}  // namespace dicemill
