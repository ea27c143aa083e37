#include <doctest/doctest.h>

#include "kernels/opencl/opencl_runner.hpp"
#include "kernels/points.hpp"
#include "kernels/portable/opencl/launch.h"
#include "tests/kernels/driver_spy.hpp"
#include "tests/kernels/test_model.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

/// Expects the CPU's reply, and says which proposals the kernel that gave it was built for.
int build_that_runs(const Round& round, Runner& opencl, Runner& cpu) {
  CHECK(bool(encode(run_round(opencl, round)) == encode(run_round(cpu, round))));
  return DriverSpy::take().launches.back().proposals;
}

TEST_CASE("a GPU gets a kernel for each kind of proposal, with the same bits" *
          doctest::test_suite("long")) {
  TestModel model("", {.expression = "x[0]", .bounds = {{}}});
  const auto cpu = model.load(find_cpu());
  const Round plain{.seed = 3, .strands = {{5, 1000}}};
  const DriverSpy spy(1);

  SUBCASE("in the background, once the job has used that kind for a while") {
    const auto opencl = model.load(opencl_device());
    CHECK(build_that_runs(plain, *opencl, *cpu) == DM_EVERY_PROPOSAL);
    const Round larger{.seed = 3, .strands = {{5, 100'000}}};
    CHECK(eventually([&] { return build_that_runs(larger, *opencl, *cpu) == DM_PLAIN_PROPOSAL; }));
  }
  SUBCASE("at once") {
    const VariantFiles files = model.compiled().build({"opencl"}).files;
    const auto opencl =
        load_opencl_runner(decode_shape(read_file(files.at("shape"))), read_file(files.at("code")),
                           read_file(files.at("data")), opencl_device().id, Specialise::at_once);
    Round mapped = plain;
    mapped.map = {2, {0, 0.5, -0.5, 1.5}};
    Round mixed = plain;
    const dm_link link{DM_NORMAL_LINK, DM_UNIT, -30, 30, 0.3, 0, {0, 1, 1e-300, 1 - 0x1p-53}};
    mixed.mixture = mixture_along(std::vector{link});
    mixed.mixture.components = 1;
    mixed.mixture.band = 1;
    mixed.mixture.numbers.insert(
        mixed.mixture.numbers.end(),
        {0.2, 1, 2, 3, 4, 1, 0.2, 0.4, 0.6, 0.8, 0.9, -1, -2, -3, -4, -2, 0.1, 2});
    CHECK(build_that_runs(mapped, *opencl, *cpu) == DM_MAP_PROPOSAL);
    CHECK(build_that_runs(mixed, *opencl, *cpu) == DM_MIXTURE_PROPOSAL);
  }
}

TEST_CASE("tables that outgrow constant memory go to global memory, or the refusal says why") {
  TestModel model(R"(
    static const double large[10000] = {[1] = 2, [9999] = 3};
    void model(Sample *s) { s->out.value = large[uniform(s) < 0.5 ? 1 : (int)(9999 + uniform(s))]; })");
  const DriverSpy spy;
  DriverSpy::run_out_of_constant_memory({"CL1.2"});
  CHECK(run_round(*model.load(opencl_device()), values_round(50)).values ==
        run_round(*model.load(find_cpu()), values_round(50)).values);

  DriverSpy::run_out_of_constant_memory({"CL1.2", "CL2.0"});
  CHECK_THROWS_WITH(static_cast<void>(model.load(opencl_device())),
                    doctest::Contains("give them as the job's tables"));
}

}  // namespace
}  // namespace dicemill
