#include <csignal>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

/// One model for all cases, so that OpenCL builds it once. A sweep goes through them.
constexpr const char* traps = R"(
  #include <math.h>
  static double bump(double x, double at, double width) { return exp(-pow((x - at) / width, 2)); }
  void model(Sample *s) {
    const double t = s->x[0], u = s->x[1], v = s->in.v, trap = s->param.trap, fade = exp(-t);
    s->out.sure = fade * (10 + v);
    s->out.value = trap == 0   ? fade * (100 + 1e6 * (v > 3.7))
                   : trap == 1 ? fade * (bump(u, 0.3, 0.05) + 100 * bump(u, 0.8, 1e-4))
                   : trap == 2 ? fade * (v > 8)
                   : trap == 3 ? exp(-t / 1e20)
                   : trap == 4 ? pow(1 + t, -1.1)
                   : trap == 5 ? 1 / (1 + t)
                   : trap == 6 ? fade / fabs(u - 0.3)
                   : trap == 7 ? fade * normal(s)
                               : exp(-1000 - u);
  })";

Json bits_of_points(const Json& sweep) {
  Json bits = Json::array();
  for (const Json& point : sweep.at("points")) {
    bits.push_back({bits_of(point), point.at("warnings"), point.at("blind_spot")});
  }
  return bits;
}

}  // namespace

TEST_CASE("each trap ends in the same bits on any pool, on OpenCL, and across a kill" *
          doctest::test_suite("long")) {
  const Workspace here;
  here.write("traps.c", traps);
  here.write("traps.toml", R"(
    inputs.v = { normal = { mean = 0, sd = 1 } }
    parameters.trap = 0
    sweep.trap = [0, 1, 2, 3, 4, 5, 6, 7, 8]
    sampler = { rel_error = 3e-3, samples = 1e8, looks = 131072 }
    [model]
    source = "traps.c"
    bounds = [[0, inf], [0, 1]]
    outputs = ["sure", "value"])");
  const Words job = {"run", here.path() / "traps.toml"};
  const Json reference = here.result(job + Words{"--device=cpu", "--threads=1"}, 3);
  const std::vector<double> exact = {207.79973347738823, 0.06 * std::sqrt(M_PI),
                                     6.22096057427174e-16, 1e20, 10};
  const Words endings = {"goes to inf", "pole near", "told from zero", "underflows"};
  for (std::size_t trap = 0; trap < exact.size() + endings.size(); ++trap) {
    const Json& point = reference["points"][trap];
    INFO(point.dump());
    CHECK(errors_from(point["outputs"]["sure"], 10) < 4);
    if (trap < exact.size()) {
      CHECK(point["status"] == "converged");
      CHECK(errors_from(point["outputs"]["value"], exact[trap]) < 4);
    } else {
      CHECK(point["status"] == (trap < 7 ? "divergent" : "inconclusive"));
      CHECK(contains(point["warnings"].dump(), endings[trap - exact.size()]));
    }
  }
  const Json bits = bits_of_points(reference);
  CHECK(bits_of_points(here.result(job + Words{"--device=opencl"}, 3)) == bits);

  // The worker is stopped until the run has committed the part that it had done.
  const TestBroker broker;
  const Words farm = {"--farm", broker.token("submit")};
  const fs::path file = here.path() / "killed.run";
  TestWorker ada(broker, "ada");
  // Or the run may be over before its first progress shows.
  REQUIRE(here.run(Words{"tune", "*/results", "rate_limit=100k"} + farm).exit.succeeded());
  Background run(job + farm + Words{"--run-file", file});
  REQUIRE(eventually([&] { return contains(broker.status(), "\"sure\""); }));
  const auto size = fs::file_size(file);
  ada.process().signal(SIGSTOP);
  REQUIRE(eventually(
      [&] { return fs::file_size(file) > size && !fs::exists(file.string() + "-journal"); }));
  run.process().signal(SIGKILL);
  run.finish();
  ada.process().signal(SIGCONT);
  REQUIRE(here.run(Words{"tune", "*/results", "--unset"} + farm).exit.succeeded());
  const TestWorker bob(broker, "bob");
  CHECK(bits_of_points(here.result(Words{"resume", file} + farm, 3)) == bits);
}

TEST_CASE("a result states its blind spot, and a divergent one has exit status 3") {
  const Workspace here;
  const Finished smooth = here.run({"integrate", "x[0]", "--dim=1", "--run-file=a.run"});
  CHECK(contains(smooth.out, "a region of probability under 3e-6 may have been missed"));
  CHECK(here.run({"resume", "a.run"}).out == smooth.out);
  const Finished tail = here.run({"integrate", "1/(1+x[0])", "--bounds=0:inf", "--run-file=b.run"});
  CHECK(tail.exit.status == 3);
  CHECK(contains(tail.out, "divergent"));
  CHECK(contains(tail.err, "diverges as x[0] goes to inf"));
  CHECK(here.run({"report", "b.run"}).exit.status == 0);
}

TEST_CASE("a serving program may crash or give NaN where only a search goes") {
  const Workspace here;
  fs::copy_file(FAKE_SERVER, here.path() / "server");
  here.write("served.toml", R"(
    inputs.load = { normal = { mean = 5.5, sd = 1 } }
    parameters.scale = 1
    sampler.rel_error = 1e-2
    [model]
    bounds = [[0, 1], [-inf, inf]]
    [[model.program]]
    command = ["./server", "fragile"]
    files = ["server"]
    serve = true)");
  const Json result = here.result({"run", "served.toml"});
  CHECK(errors_from(result["outputs"]["value"], 5.5 * M_PI / 2) < 4);
}

}  // namespace dicemill
