#include <cmath>
#include <csignal>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {

TEST_CASE("outputs of any size, side by side, get right means and right errors") {
  const Workspace here;
  here.write("sizes.c", R"(void model(Sample *s) {
    double x = s->x[0];
    s->out.one = x; s->out.huge = 1e60 * x; s->out.largest = 1e308 * x; s->out.tiny = 1e-200 * x;
    s->out.shifted = 1e9 + x; s->out.constant = 0.1;
  })");
  here.write("sizes.toml", R"([model]
    source = "sizes.c"
    dimensions = 1
    outputs = ["one", "huge", "largest", "tiny", "shifted", "constant"])");
  const Json result = here.result({"run", "sizes.toml", "--method", "plain", "--samples", "1e6"});
  CHECK(result["status"] == "completed");
  CHECK(result["samples"] == 1000000);
  const Json& outputs = result["outputs"];
  const double mean = outputs["one"]["mean"];
  const double error = outputs["one"]["error"];
  CHECK(errors_from(outputs["one"], 0.5) < 4);
  CHECK(error / std::sqrt(1.0 / 12 / 1e6) == doctest::Approx(1).epsilon(0.35));
  for (const auto& [name, scale] :
       {std::pair{"huge", 1e60}, {"largest", 1e308}, {"tiny", 1e-200}}) {
    CHECK(outputs[name]["mean"].get<double>() / scale / mean == doctest::Approx(1).epsilon(1e-12));
    CHECK(outputs[name]["error"].get<double>() / scale / error == doctest::Approx(1).epsilon(1e-9));
  }
  CHECK(std::abs(outputs["shifted"]["mean"].get<double>() - 1e9 - mean) < 2e-7);
  CHECK(outputs["shifted"]["error"].get<double>() / error == doctest::Approx(1).epsilon(1e-5));
  CHECK(outputs["constant"] == Json{{"mean", 0.1}, {"error", 0}});
}

TEST_CASE("counts pass 32 bits" * doctest::test_suite("long")) {
  const Json result = Workspace().result({"integrate", "0.75", "--samples", "5e9"});
  CHECK(result["samples"] == 5'000'000'000);
  CHECK(result["workers"][0]["samples"] == 5'000'000'000);
  CHECK(result["outputs"]["value"]["mean"] == 0.75);
}

TEST_CASE("bounds carry a volume, and inputs a probability") {
  const Json result = Workspace().result(
      {"integrate", "exp(-x[0] * x[0] - x[1] + x[2]) * x[3] * load * s->in.wait * scale",
       "--bounds=-inf:inf,1:inf,-inf:0,1:3", "--set", "inputs.load={normal={mean=5,sd=1}}", "--set",
       "inputs.wait={exponential={mean=2}}", "--set", "parameters.scale=0.5"});
  CHECK(errors_from(result["outputs"]["value"], std::sqrt(M_PI) / M_E * 4 * 5) < 4);
}

TEST_CASE("a person gets two digits of the error, and the status says how the run ended") {
  const Workspace here;
  const Finished table = here.run({"integrate", "x[0]", "--dim", "1", "--method", "plain"});
  CHECK(table.out.starts_with("value  0."));
  CHECK(contains(table.out, " ± 0.000"));
  CHECK(contains(table.out, "converged"));

  const Words hard = {"integrate", "uniform(s)", "--rel-error", "1e-12"};
  const Json short_of_samples = here.result(hard + Words{"--samples", "1000"}, 3);
  CHECK(short_of_samples["status"] == "sample_limit");
  CHECK(contains(short_of_samples["warnings"][0], "--samples"));
  CHECK(here.result(hard + Words{"--time-limit", "0.5s"}, 3)["status"] == "time_limit");
  CHECK(
      here.result({"integrate", "0", "--samples", "1000"})["outputs"]["value"]["error"].is_null());
}

TEST_CASE("Ctrl-C prints the estimate so far, and leaves no process behind") {
  Background run({"integrate", "uniform(s)", "--samples", "1e15", "--json"});
  run.await(" left");  // the progress line
  const auto children = descendants(run.process().id());
  CHECK(children.size() >= 3);
  run.process().signal(SIGINT);
  CHECK(run.finish().status == 130);
  const Json result = Json::parse(run.out());
  CHECK(result["status"] == "interrupted");
  CHECK(errors_from(result["outputs"]["value"], 0.5) < 6);
  for (const pid_t child : children) CHECK(eventually([&] { return !is_running(child); }));
}

TEST_CASE("bad input gets one message and exit status 2") {
  const Workspace here;
  here.write("job.toml", "[model]\nsource = \"model.c\"\ndimensions = 2\n");
  const auto refusal_of = [&](const std::string& body) {
    here.write("model.c", "// a model\nvoid model(Sample *s) {\n" + body + "\n}\n");
    return here.complaint({"run", "job.toml"}, 2);
  };
  CHECK(contains(here.complaint({"run", "job.toml"}, 2), "job.toml:2"));
  CHECK(contains(refusal_of("s->out.value = 1 +;"), "model.c:3: expected expression"));
  CHECK(contains(refusal_of("s->out.value = j0(1);"), "model.c:3: models have no function 'j0'"));
  CHECK(contains(refusal_of("s->out.value = 1/2 * s->x[0];"), "model.c:3: 1/2"));
  CHECK(contains(here.complaint({"run", "job.toml", "--set", "sampler.sed=1"}, 2), "'seed'"));
  CHECK(contains(here.complaint({"integrate", "x[0]", "--bounds=1:0"}, 2), "--bounds"));
  CHECK(contains(here.complaint({"integrate", "x[1]", "--dim", "1"}, 2), "past the end"));
  CHECK(contains(here.complaint({"integrate", "1", "--dim", "1e6"}, 2), "limit"));
}

TEST_CASE("C that OpenCL lacks runs on the CPU, unless OpenCL is asked for") {
  const Workspace here;
  here.write("job.toml", "[model]\nsource = \"model.c\"\n[sampler]\nsamples = 10\n");
  here.write("model.c", R"(static const double weights[] = {1, 2};
    static double last(const double *values) { return values[1]; }
    void model(Sample *s) { s->out.value = last(weights); })");
  const Finished finished = here.run({"run", "job.toml"});
  CHECK(finished.out.starts_with("value  2 ± 0"));
  CHECK(contains(here.complaint({"run", "job.toml", "--device", "opencl"}, 2), "model.c:3"));
}

TEST_CASE("a model's fault fails the run at its sample, and the worker lives on" *
          doctest::test_suite("long")) {
  const Workspace here;
  const TestBroker broker;
  const Words farm = {"--farm", broker.token("submit"), "--dim", "1", "--method", "plain"};
  for (const std::string device : {"cpu", "opencl"}) {
    INFO(device);
    TestWorker worker(broker, device, {"--device", device});
    const auto failure_of = [&](const std::string& misdeed, const Words& flags = {}) {
      const std::string model = "x[0] > 0.625 && x[0] < 0.63 ? " + misdeed + " : x[0]";
      std::string message = here.complaint(Words{"integrate", model} + farm + flags, 1);
      CHECK_MESSAGE(contains(message, "x = (0.62"), message);
      return message;
    };
    CHECK(contains(failure_of("sqrt(-x[0])"), "output 'value' is NaN"));
    CHECK(contains(failure_of("({ double a[2] = {1, 2}; a[(long)(x[0] * 1e15)] += x[0]; a[1]; })"),
                   "crashed"));
    CHECK(contains(failure_of("({ double y = x[0]; while (y > 0) y = sqrt(y); y; })",
                              {"--set", "model.timeout=0.2s"}),
                   "timeout"));
    CHECK(here.result(Words{"integrate", "x[0]"} + farm)["workers"][0]["name"] == device);
  }
}

}  // namespace dicemill
