#include <doctest/doctest.h>

#include <algorithm>

#include "tests/sampler/in_process.hpp"
#include "tests/support/problems.hpp"

namespace dicemill {
namespace {

Problem reference(const std::string& name) {
  for (Problem& problem : reference_problems()) {
    if (problem.name == name) return problem;
  }
  throw std::out_of_range(name);
}

Problem problem_of(const std::string& expression, int dimensions, double exact) {
  return {.job = expression_job(expression, std::to_string(dimensions), {}, {}), .exact = exact};
}

bool warns_of(const Result& result, std::string_view words) {
  return std::any_of(result.warnings.begin(), result.warnings.end(), [&](const std::string& text) {
    return text.find(words) != std::string::npos;
  });
}

}  // namespace

TEST_CASE("error bars hold, at a budget and at a target" * doctest::test_suite("long")) {
  Scores pooled;
  for (const char* name : {"genz_oscillatory_5d", "genz_corner_peak_5d", "genz_discontinuous_5d",
                           "lepage_narrow_gaussian_4d", "ising_class_C3"}) {
    const Problem problem = reference(name);
    Study study(problem);
    for (const Goal& goal : {Goal{.samples = 1 << 16}, Goal{.rel_error = 1e-3}}) {
      const Scores scores = study.scores("auto", goal, 20);
      CHECK_MESSAGE(scores.covered >= 15, std::string(name));
      CHECK(scores.confidently_wrong == 0);
      pooled.runs += scores.runs;
      pooled.covered += scores.covered;
      pooled.score_squares += scores.score_squares;
    }
  }
  CHECK(pooled.covered >= 0.9 * pooled.runs);
  CHECK(pooled.honesty() == doctest::Approx(1).epsilon(0.1));
}

TEST_CASE("one axis that matters among a thousand is not lost to a fit to noise") {
  const Problem problem = problem_of("exp(-20 * x[700])", 1000, 0.05);
  Study study(problem);
  for (const char* method : {"vegas", "auto"}) {
    const Result result = study.run(method, {.samples = 10'000}, 1);
    CHECK(result.outputs[0].mean == doctest::Approx(problem.exact).scale(0).epsilon(0.2));
  }
}

TEST_CASE("auto chooses what suits a model, and says why") {
  const auto check = [](const char* name, const std::string& method, double error) {
    const Problem problem = reference(name);
    const Result result = Study(problem).run("auto", {.samples = 1 << 20}, 1);
    INFO(std::string(name), ": ", result.reason);
    CHECK(result.method == method);
    CHECK_FALSE(result.reason.empty());
    CHECK(result.samples <= 1 << 20);
    CHECK(result.outputs[0].error < error * std::fabs(problem.exact));
    CHECK(errors_off(result.outputs[0], problem.exact) < 4);
  };
  check("genz_oscillatory_5d", "lattice", 1e-7);
  check("genz_discontinuous_8d", "vegas", 4e-5);
  check("lepage_diagonal_peaks_8d", "mixture", 2e-3);
  check("rare_event_10d_7sigma", "mixture", 2e-3);
}

TEST_CASE("a peak that a mixture has learned is not added to it again" *
          doctest::test_suite("long")) {
  const Problem problem = reference("rare_event_10d_5sigma");
  Study study(problem);
  double errors = 0;
  for (int seed = 1; seed <= 4; ++seed)
    errors += study.run("auto", {.samples = 1 << 20}, seed).outputs[0].error.value();
  CHECK(errors / 4 < 4.8e-4 * problem.exact);
}

TEST_CASE("a mixture follows a thin ridge, and finds a peak on a plain") {
  // The ridge's ends are cut off by the corners.
  const Problem ridge =
      problem_of("exp(-pow(x[0] - x[1], 2) / 2e-6)", 2, std::sqrt(2e-6 * M_PI) - 2e-6);
  const Problem peak =
      problem_of("1 + 1e4 * exp(-(pow(x[0] - 0.6, 2) + pow(x[1] - 0.3, 2)) / 1e-4)", 2, 1 + M_PI);
  for (const Problem* problem : {&ridge, &peak}) {
    const Scores scores = Study(*problem).scores("mixture", {.samples = 1 << 18}, 4);
    CHECK(scores.relative_error() < 1e-3);
    CHECK(scores.honesty() < 2.5);
  }
}

TEST_CASE("a proposal serves every output") {
  Problem problem = problem_of(
      "({ s->out.right = 1e-30 * exp(-1e4 * (pow(x[0] - 0.8, 2) + pow(x[1] - 0.7, 2)));"
      "   exp(-1e4 * (pow(x[0] - 0.2, 2) + pow(x[1] - 0.3, 2))); })",
      2, M_PI / 1e4);
  problem.job.model.outputs = {"left", "right"};
  Study study(problem);
  for (const std::string method : {"vegas", "mixture"}) {
    const Result result = study.run(method, {.samples = 1 << 18}, 1);
    CHECK(errors_off(result.outputs[0], problem.exact) < 4);
    CHECK(errors_off(result.outputs[1], 1e-30 * problem.exact) < 4);
    CHECK(result.outputs[1].error < 2e-3 * 1e-30 * problem.exact);
  }
}

TEST_CASE("a histogram changes no output, and tiny budgets are honest") {
  const Problem bare = problem_of("exp(-20 * x[0] * x[1])", 2, 0.1786474);
  Problem tallied = problem_of("({ tally(s, h, x[0], 1); exp(-20 * x[0] * x[1]); })", 2, 0);
  tallied.job.model.histograms = {{"h", {{0, 0.25, 1}}}};
  Study without(bare);
  Study with(tallied);
  for (const std::string& method : method_names()) {
    INFO(method);
    const Result plain = without.run(method, {.samples = 50'000}, 1);
    const Result result = with.run(method, {.samples = 50'000}, 1);
    CHECK(result.outputs[0].mean == plain.outputs[0].mean);
    CHECK(result.outputs[0].error == plain.outputs[0].error);
    CHECK(std::fabs(result.bins[1].mean - 0.75) <= 4 * result.bins[1].error.value_or(0) + 1e-15);

    CHECK_FALSE(without.run(method, {.samples = 1}, 1).outputs.at(0).error);
    CHECK(warns_of(without.run(method, {.samples = 2}, 1), "rough"));
    const Result few = without.run(method, {.samples = 200}, 1);
    CHECK(few.samples <= 200);
    CHECK(errors_off(few.outputs[0], bare.exact) < 4);
  }
}

TEST_CASE("an infinite variance widens the error, and a model never seen does not converge") {
  const Problem watson = reference("watson_3d");
  Study singular(watson);
  for (const std::string method : {"auto", "vegas"}) {
    CHECK(errors_off(singular.run(method, {.samples = 1 << 20}, 1).outputs[0], watson.exact) < 3);
  }
  const Problem claims = problem_of("pow(uniform(s), -0.75)", 1, 4);
  const Scores heavy = Study(claims).scores("plain", {.samples = 1 << 16}, 100);
  CHECK(heavy.covered >= 75);  // with no variance, two errors are not 95%
  CHECK(heavy.warned >= 50);
  const Problem needle = problem_of("fabs(x[0] - 0.3) < 1e-12", 1, 2e-12);
  const Result unseen = Study(needle).run("auto", {.rel_error = 0.1, .samples = 100'000}, 1);
  CHECK(unseen.status == Status::sample_limit);
  CHECK(unseen.samples > 90'000);
  CHECK_FALSE(unseen.outputs[0].error);
}

TEST_CASE("a jump just beside the edge of a Sobol slice does not hide its error" *
          doctest::test_suite("long")) {
  const Problem step = problem_of("x[0] < 0.0157", 1, 0.0157);
  const Problem ramp = problem_of("x[0] < 0.0157 ? exp(x[0]) : 0", 1, std::expm1(0.0157));
  for (const Problem* problem : {&step, &ramp}) {
    Study study(*problem);
    for (const std::string method : {"auto", "sobol"}) {
      const Scores scores = study.scores(method, {.rel_error = 1e-3}, 20);
      CHECK(scores.converged == 20);
      CHECK(scores.confidently_wrong == 0);
      CHECK(scores.relative_error() < 2e-3);
    }
  }
}

TEST_CASE("adapting does not spoil a constant or a large offset") {
  const Problem offset = problem_of("1e9 + x[0]", 2, 1e9 + 0.5);
  const Result result = Study(offset).run("auto", {.samples = 1 << 18}, 1);
  CHECK(result.method == "sobol");
  CHECK(result.outputs[0].error < 1e-6);
  CHECK(errors_off(result.outputs[0], offset.exact) < 4);
  const Problem constant = problem_of("0.1", 3, 0.1);
  const Estimate flat = Study(constant).run("auto", {.samples = 1 << 16}, 1).outputs[0];
  CHECK(flat.mean == 0.1);
  CHECK(flat.error == 0.0);
}

}  // namespace dicemill
