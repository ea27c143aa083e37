#include "sampler/methods/regions/regions.hpp"

#include <cmath>
#include <numbers>

#include "tests/sampler/in_process.hpp"

namespace dicemill {
namespace {

Result run_regions(LoadedJob& loaded, std::uint64_t budget, std::uint64_t seed = 1) {
  loaded.job.goal.samples = budget;
  loaded.job.seed = seed;
  return loaded.run([](Session& session) {
    Search search(session, 0);
    sample_regions(session, search);
  });
}

const std::string peaks = R"([model]
source = "model.c"
dimensions = 3
outputs = ["centre", "corner"]
)";
const char* const peaks_model = R"(void model(Sample *s) {
  double centre = 0, corner = 0;
  for (int i = 0; i < DIM; i++) centre += pow(s->x[i] - 0.5, 2), corner += pow(s->x[i], 2);
  s->out.centre = 1e9 * exp(-100 * centre);
  s->out.corner = exp(-100 * corner);
  TALLY
})";
const double peak_mass = std::pow(std::numbers::pi / 100, 1.5);

}  // namespace

TEST_CASE("regions beats plain sampling on outputs of any size, and its errors cover") {
  LoadedJob loaded(peaks, std::string("#define TALLY\n") + peaks_model);
  constexpr int seeds = 25;
  constexpr std::uint64_t budget = 1U << 15U;
  const double plain_error = std::sqrt(std::pow(std::numbers::pi / 200, 1.5) / budget);
  int covered = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    const Result result = run_regions(loaded, budget, seed);
    covered += errors_off(result.outputs[0], 1e9 * peak_mass) < 2 ? 1 : 0;
    covered += errors_off(result.outputs[1], peak_mass / 8) < 2 ? 1 : 0;
    CHECK(result.outputs[0].error < 1e9 * plain_error / 4);
    CHECK(result.outputs[1].error < plain_error / std::sqrt(8) / 4);
    CHECK(result.samples <= budget);
  }
  CHECK(covered >= 43);
}

TEST_CASE("under regions a histogram changes no output, and adds up to what was tallied") {
  LoadedJob bare(peaks, std::string("#define TALLY\n") + peaks_model);
  LoadedJob tallying(
      peaks + "[histograms]\nh = { range = [0, 1], bins = 2 }\n",
      std::string("#define TALLY tally(s, h, s->x[0], s->out.centre);\n") + peaks_model);
  const Result without = run_regions(bare, 20'000);
  const Result with = run_regions(tallying, 20'000);
  CHECK(with.outputs[0].mean == without.outputs[0].mean);
  CHECK(with.outputs[0].error == without.outputs[0].error);
  CHECK(with.bins[0].mean + with.bins[1].mean == doctest::Approx(with.outputs[0].mean));
  CHECK(errors_off(with.bins[0], 1e9 * peak_mass / 2) < 4);
  CHECK(with.bins[0].error < with.outputs[0].error);
  CHECK(!with.bins[2].error);
}

TEST_CASE("regions stays right on extreme values, constants and tiny budgets") {
  LoadedJob loaded(R"([model]
source = "model.c"
dimensions = 2
outputs = ["offset", "tiny", "huge", "constant", "zero"]
)",
                   R"(void model(Sample *s) {
  s->out.offset = 1e9 + s->x[0];
  s->out.tiny = 1e-200 * s->x[0];
  s->out.huge = 1e300 * s->x[1];
  s->out.constant = 0.1;
})");
  for (const std::uint64_t budget : {32, 200, 20'000}) {
    CAPTURE(budget);
    const Result result = run_regions(loaded, budget);
    CHECK(errors_off(result.outputs[0], 1e9 + 0.5) < 4);
    CHECK(errors_off(result.outputs[1], 0.5e-200) < 4);
    CHECK(errors_off(result.outputs[2], 0.5e300) < 4);
    CHECK(result.outputs[2].error < 1e299);
    CHECK(result.outputs[3].mean == 0.1);
    CHECK(result.outputs[3].error == 0.0);
    CHECK(result.outputs[4].was_always_zero);
  }
  CHECK(!run_regions(loaded, 1).outputs.at(0).error);
  CHECK(run_regions(loaded, 2).outputs.at(0).error > 0.0);
}

TEST_CASE("regions notices when a few calls carry the result") {
  LoadedJob loaded("[model]\nexpression = \"pow(uniform(s), -0.99)\"\ndimensions = 1\n");
  int noticed = 0;
  for (int seed = 1; seed <= 10; ++seed) {
    noticed += run_regions(loaded, 5'000, seed).outputs[0].is_carried_by_few ? 1 : 0;
  }
  CHECK(noticed >= 7);
}

}  // namespace dicemill
