#include "tests/cli/workspace.hpp"

namespace dicemill {

TEST_CASE("a serving program gives the bits of the same model in C, by a method that adapts") {
  const Workspace here;
  fs::copy_file(FAKE_SERVER, here.path() / "server");
  const std::string job = R"(
    inputs.load = { lognormal = { mu = 0, sigma = 0.2 } }
    parameters.scale = 1.5
    sampler = { samples = 100000, looks = 0 }
    [model]
    bounds = [[0, 2], [-inf, inf]]
  )";
  here.write("c.toml",
             job + R"(expression = "x[0] / (1 + x[1] * x[1]) * s->in.load * s->param.scale")");
  here.write("served.toml", job + R"(
    [[model.program]]
    command = ["./server", "none"]
    files = ["server"]
    serve = true
  )");
  const Words flags = {"--method", "vegas", "--device", "cpu", "--threads"};
  const Json served = here.result(Words{"run", "served.toml"} + flags + Words{"3"});
  CHECK(bits_of(served) == bits_of(here.result(Words{"run", "c.toml"} + flags + Words{"1"})));
}

TEST_CASE("the serving example lands within four errors of its exact value") {
  const Json peak = Workspace().result({"run", example("serve/peak.toml"), "--rel-error", "1e-2"});
  CHECK(errors_from(peak["outputs"]["value"], 0.005568327996831708) < 4);
}

}  // namespace dicemill
