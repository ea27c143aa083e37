// Lattices and control variates: small errors from few samples, which must still hold.
#include <doctest/doctest.h>

#include "sampler/methods/lattices.hpp"
#include "sampler/methods/measurement.hpp"
#include "sampler/search/search.hpp"
#include "tests/sampler/in_process.hpp"
#include "tests/support/problems.hpp"

namespace dicemill {
namespace {

Problem on_the_cube(const std::string& expression, int dimensions, double exact) {
  return {.job = expression_job(expression, std::to_string(dimensions), {}, {}), .exact = exact};
}

Problem of_a_normal(const std::string& expression, double exact) {
  const JobOverrides input{.set = {"inputs.a={ normal = { mean = 0, sd = 1 } }"}};
  return {.job = expression_job(expression, {}, {}, input), .exact = exact};
}

}  // namespace

TEST_CASE("a smooth model gets a lattice, at a budget and at a tight target") {
  const Problem product = on_the_cube("x[0] * x[1] * x[2]", 3, 0.125);
  Study study(product);
  for (const Goal& goal : {Goal{.samples = 1 << 20}, Goal{.rel_error = 1e-12}}) {
    const Result result = study.run("auto", goal, 1);
    CHECK(result.method == "lattice");
    CHECK(result.samples < 40'000'000);
    CHECK(result.outputs[0].error < 1e-12);
    CHECK(errors_off(result.outputs[0], product.exact) < 4);
  }
}

TEST_CASE("a ratio of two results that are exact to their last digits still has an error") {
  LoadedJob loaded(R"([model]
    source = 'model.c'
    dimensions = 2
    outputs = ['f', 'g']
    [derived]
    ratio = 'g / f'
    [sampler]
    samples = 3e5)",
                   "void model(Sample *s) { s->out.f = exp(s->x[0] + s->x[1]); s->out.g = s->x[0] "
                   "* s->out.f; }");
  const Result result = loaded.run(*make_sampler(loaded.job));
  CHECK(result.outputs[2].error < 1e-14);
  CHECK(errors_off(result.outputs[2], 1 / std::expm1(1.0)) < 3);
  CHECK(result.warnings.empty());
}

TEST_CASE("a lattice goes through a map where that helps") {
  const Problem bell = on_the_cube(
      "({ double sum = 0; for (int i = 0; i < 8; i++) sum += x[i] * x[i]; exp(-sum); })", 8,
      std::pow(std::sqrt(M_PI) / 2 * std::erf(1.0), 8));
  const Result result = Study(bell).run("auto", {.samples = 1 << 20}, 1);
  CHECK_MESSAGE(result.reason.find("with a map") != std::string::npos, result.reason);
  CHECK(result.outputs[0].error < 1.5e-8 * bell.exact);
  CHECK(errors_off(result.outputs[0], bell.exact) < 4);
}

TEST_CASE("a lattice's replicates do not all agree on a thin slab") {
  // Unbent, nearly every replicate would have the same number of points in it.
  LoadedJob loaded("[model]\nexpression = 'fabs(x[0] - 0.3) < 0.002'\ndimensions = 1");
  for (const unsigned order : {0U, 2U, 4U}) {
    int covered = 0;
    loaded.run([&](Session& session) {
      for (int run = 0; run < 40; ++run) {
        const Round proposal{.sequence = Sequence::sobol, .lattice = lattice_for(1, order, 2048)};
        Measurement measurement(session, proposal, {16, 2}, 32768);
        measurement.extend();
        covered += errors_off(measurement.findings().outputs[0], 0.004) < 2 ? 1 : 0;
      }
    });
    CHECK_MESSAGE(covered >= 34, order);
  }
}

TEST_CASE("a lattice looks as closely in the middle of the cube as its blind spot says") {
  Problem ball = on_the_cube(
      "exp(x[0] + x[1] + x[2]) + (pow(x[0] - 0.5, 2) + pow(x[1] - 0.5, 2) + pow(x[2] - 0.5, 2) < "
      "1e-3)",
      3, std::pow(std::expm1(1.0), 3) + 4 * M_PI / 3 * std::pow(1e-3, 1.5));
  ball.job.looks = 1 << 16;
  Study study(ball);
  for (int seed = 1; seed <= 6; ++seed) {
    const Result result = study.run("auto", {.rel_error = 1e-6}, seed);
    CHECK(result.blind_spot < 5e-5);
    CHECK(errors_off(result.outputs[0], ball.exact) < 4);
  }
}

TEST_CASE("a model's rounding errors next to a bound neither end nor bias a run") {
  // Both exact values are sums of series.
  for (const Problem& problem :
       {on_the_cube("x[0] * x[1] * x[2] / (1 - exp(-x[0] * x[1] * x[2]))", 3, 1.0655754039338239),
        on_the_cube("(1 - cos(x[0])) / (x[0] * x[0])", 1, 0.4863853762353227)}) {
    const Result result = Study(problem).run("auto", {.samples = 1 << 20}, 1);
    // The first is infinite in 1e-13 of the cube, which counts as zero.
    CHECK_MESSAGE(std::fabs(result.outputs[0].mean - problem.exact) <
                      4 * result.outputs[0].error.value_or(0) + 1e-13,
                  problem.job.model.expression);
  }
}

TEST_CASE("what is nearly smooth is not taken for smooth") {
  std::vector<Problem> problems = hard_problems();
  keep_named(problems, {"faint_slab", "faint_dyadic", "upper_root_end", "tight_planck"});
  REQUIRE(problems.size() == 4);
  for (const Problem& problem : problems) {
    const Scores scores = Study(problem).scores("auto", {.samples = 1 << 19}, 4);
    CHECK_MESSAGE(scores.honesty() < 2, problem.name);
  }
}

TEST_CASE("a few hundred samples of a smooth model err far less than even points") {
  const Problem problem =
      on_the_cube("exp(x[0] + x[1] / 2 + x[2] / 3) * (1 + x[3] * x[4])", 5,
                  std::expm1(1.0) * 2 * std::expm1(0.5) * 3 * std::expm1(1.0 / 3) * 1.25);
  Study study(problem);
  for (const auto& [samples, error] : {std::pair{50, 4e-3}, {300, 2e-5}}) {
    const Scores scores = study.scores("auto", {.samples = samples}, 8);
    CHECK(scores.relative_error() < error);
    CHECK(scores.covered >= 7);
    CHECK(scores.samples == 8 * samples);
  }
}

TEST_CASE("small budgets keep honest errors where a polynomial misleads") {
  Scores pooled;
  for (const Problem& problem :
       {on_the_cube("x[0] + x[1] + 5 * fmax(x[0] + x[1] - 1.9, 0)", 2, 1 + 5e-3 / 6),
        on_the_cube("x[0] + x[1] > 0.7 ? 1 + x[2] : 0", 3, 0.755 * 1.5),
        on_the_cube("x[0] + normal(s)", 1, 0.5), on_the_cube("log(x[0])", 1, -1),
        of_a_normal("exp(0.7 * a)", std::exp(0.245))}) {
    const Scores scores = Study(problem).scores("auto", {.samples = 100}, 40);
    CHECK_MESSAGE(scores.honesty() < 1.3, problem.job.model.expression);
    CHECK_MESSAGE(scores.relative_error() < 0.3, problem.job.model.expression);
    pooled.runs += scores.runs;
    pooled.covered += scores.covered;
  }
  CHECK(pooled.covered >= 0.92 * pooled.runs);
}

TEST_CASE("the ladders foresee the error of the samples in a map's last bin") {
  LoadedJob loaded(
      "[model]\nexpression = 'exp(a)'\n[inputs]\na = { normal = { mean = 0, sd = 1 } }");
  // Its upper half covers the last 2^-10, and so one sample of a replicate of 256 the last 2^-17.
  const Round proposal{.sequence = Sequence::sobol,
                       .map = {2, {0, 2 - 0x1p-9, 1 - 0x1p-9, 0x1p-9}}};
  loaded.run([&](Session& session) {
    Search search(session, 1 << 14);
    search.run();
    Measurement measurement(session, proposal, {32}, 8192);
    measurement.extend();
    double foreseen = 0;
    for (const GrowingEnd& end : search.growing_ends(0))
      foreseen = std::max(foreseen, measurement.error_from(end));
    // Beyond 4.325, exp(a) has a standard deviation of 24.3.
    const double exact = 24.3 * 0x1p-17 / std::sqrt(32);
    CHECK(foreseen > 0.8 * exact);
    CHECK(foreseen < 2.5 * exact);
  });
}

}  // namespace dicemill
