#include <algorithm>

#include "tests/cli/workspace.hpp"

namespace dicemill {

TEST_CASE("every method gives the same bits on every device" * doctest::test_suite("long")) {
  const Workspace here;
  const Words job = {
      "integrate",
      "({ tally(s, h, x[0], load); exp(-100 * pow(x[0] - x[1], 2) - 300 * x[2]) * load; })",
      "--bounds=0:1,-inf:inf,0:inf", "--set=inputs.load={normal={mean=3,sd=1}}",
      "--set=histograms.h={range=[0,1],bins=3}"};
  for (const std::string method : {"plain", "sobol", "vegas", "mixture", "regions", "auto"}) {
    INFO(method);
    const Words run =
        job + Words{"--method", method, "--samples", method == "regions" ? "5e3" : "6e4"};
    const Json reference = here.result(run + Words{"--threads", "1"});
    const Words expected = method == "auto" ? Words{"vegas", "mixture"} : Words{method};
    CHECK(std::count(expected.begin(), expected.end(), reference["method"].get<std::string>()) ==
          1);
    CHECK_FALSE(contains(reference["reason"], "left uniform"));
    CHECK(bits_of(here.result(run + Words{"--device", "opencl"})) == bits_of(reference));
    CHECK(bits_of(here.result(run + Words{"--threads", "3"})) == bits_of(reference));
  }
}

TEST_CASE(
    "lattices and control variates give the same bits on every device, and their runs resume") {
  const Workspace here;
  for (const auto& [samples, method] : {std::pair{"100", "sobol"}, {"2e5", "lattice"}}) {
    const Words run = {"integrate", "exp(x[0] * x[1])", "--dim=2", "--samples", samples};
    const std::string file = fmt::format("{}.run", method);
    const Json reference = here.result(run + Words{"--threads=1", "--run-file", file});
    CHECK(reference["method"] == method);
    CHECK(reference["outputs"]["value"]["mean"] ==
          doctest::Approx(1.3179021514544038).epsilon(1e-5));
    CHECK(bits_of(here.result(run + Words{"--device=opencl"})) == bits_of(reference));
    CHECK(bits_of(here.result(run + Words{"--threads=3"})) == bits_of(reference));
    CHECK(here.result({"resume", file, "--samples=4e5"})["outputs"]["value"]["error"] < 1e-6);
  }
}

}  // namespace dicemill
