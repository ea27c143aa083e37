#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>

#include "sampler/search/looks.hpp"
#include "tests/sampler/in_process.hpp"
#include "tests/support/problems.hpp"

namespace dicemill {
namespace {

const Goal default_goal = {};

Problem hard_problem(const std::string& name) {
  static const std::vector<Problem> all = hard_problems();
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Problem& each) { return each.name == name; });
  REQUIRE(found != all.end());
  return *found;
}

Problem integral(const std::string& expression, const std::string& bounds, double exact = HUGE_VAL,
                 const std::optional<std::string>& dimensions = {}) {
  return {.name = expression,
          .job = expression_job(expression, dimensions, bounds, {}),
          .exact = exact};
}

std::string warnings_in(const Result& result) {
  return fmt::format("{}", fmt::join(result.warnings, "\n"));
}

bool says(const Result& result, std::string_view words) {
  return warnings_in(result).find(words) != std::string::npos;
}

void check_solved(const Problem& problem, int seeds = 2) {
  Study study(problem);
  for (int seed = 1; seed <= seeds; ++seed) {
    const Result result = study.run("auto", default_goal, seed);
    INFO(problem.name, " with seed ", seed, ": ", result.outputs[0].mean, " ", warnings_in(result));
    CHECK(result.status == Status::converged);
    CHECK(result.warnings.empty());
    CHECK(std::fabs(problem.pull_of(result.outputs[0])) < 4);
  }
}

Result run_default(LoadedJob& loaded) { return loaded.run(*make_sampler(loaded.job)); }

}  // namespace

TEST_CASE("a run looks for rare losses and spikes before it stops, and states its blind spot") {
  check_solved(hard_problem("cost_plus_rare_loss"));
  check_solved(hard_problem("spike_0.0001_on_constant_1d"));
  const Problem drawn = integral("100 + 5 * normal(s) + 1e4 * (uniform(s) < 1e-4)", "0:1", 101);
  check_solved(drawn, 1);

  const Problem smooth = integral("exp(x[0])", "0:1", std::expm1(1.0));
  Study study(smooth);
  for (const std::string& method : method_names()) {
    const Result result = study.run(method, {.rel_error = 0.1}, 1);
    INFO(method);
    CHECK(result.status == Status::converged);
    CHECK(result.samples > most_looks);
    CHECK(result.blind_spot == doctest::Approx(3.0 / most_looks).scale(0).epsilon(0.3));
  }
  CHECK(study.run("auto", {.samples = 1000}, 1).blind_spot > 3e-3);
}

TEST_CASE("a peak that only the measurement touches is followed") {
  const double peak = 1e8 * std::pow(std::numbers::pi / 4e5, 1.5);
  check_solved(integral("1+1e8*exp(-(pow(x[0]-.3,2)+pow(x[1]-.6,2)+pow(x[2]-.7,2))*4e5)", "0:1",
                        1 + peak, "3"),
               4);
}

TEST_CASE("the tips of a thin ridge that bends are found") {
  const Problem ridge = integral(
      "exp(-0.5*(pow(x[0]/4,2)+pow((x[1]-0.3*x[0]*x[0]+3)/0.3,2)+pow((x[2]-0.1*x[0]*x[1])/0.5,2)))",
      "-inf:inf", 0.6 * std::pow(2 * std::numbers::pi, 1.5), "3");
  const Result result = Study(ridge).run("auto", default_goal, 7);
  CHECK(result.status == Status::converged);
  CHECK(errors_off(result.outputs[0], ridge.exact) < 4);
}

TEST_CASE("a ridge is followed through its hairpin bends") {
  const Problem ridge = integral(
      "exp(-0.5*(pow(x[0]/2,2)+pow((x[1]-0.5*x[0]*x[0]+2)/0.2,2)+pow((x[2]-sin(x[1]))/0.15,2)"
      "+pow((x[3]-x[0]*x[2])/0.3,2)))",
      "-inf:inf", 0.018 * std::pow(2 * std::numbers::pi, 2), "4");
  const Result result = Study(ridge).run("auto", default_goal, 14);
  CHECK(result.status == Status::converged);
  CHECK(errors_off(result.outputs[0], ridge.exact) < 4);
}

TEST_CASE("a twin peak is found, though the first search saw only the foot of the ridge" *
          doctest::test_suite("long")) {
  const Problem rosenbrock = hard_problem("rosenbrock_half_10d");
  const Result result = Study(rosenbrock).run("auto", default_goal, 10);
  CHECK(result.status == Status::converged);
  CHECK(errors_off(result.outputs[0], rosenbrock.exact) < 4);
}

TEST_CASE("a ridge's ends are sought from its heavy parts, not from those on the way up to it" *
          doctest::test_suite("long")) {
  const Problem rosenbrock = hard_problem("rosenbrock_20d");
  const Result result = Study(rosenbrock).run("auto", default_goal, 16);
  CHECK(result.status == Status::converged);
  CHECK(errors_off(result.outputs[0], rosenbrock.exact) < 4);
}

TEST_CASE("a pole in an input's tail diverges") {
  const JobOverrides speed = {.set = {"inputs.v = { normal = { mean = 15, sd = 5 } }"}};
  const Problem time = {.job = expression_job("100 / fabs(v)", {}, {}, speed)};
  Study study(time);
  for (int seed = 1; seed <= 8; ++seed)
    CHECK(study.run("auto", default_goal, seed).status == Status::divergent);

  // No uniform sample comes near this one.
  const JobOverrides size = {.set = {"inputs.z = { lognormal = { mu = 0, sigma = 0.3 } }"}};
  const Problem far = {.job = expression_job("1 / pow(z - 5, 2)", {}, {}, size)};
  CHECK(Study(far).run("auto", default_goal, 1).status == Status::divergent);
}

TEST_CASE("a faint singularity on a large constant is in the error") {
  const JobOverrides normal = {.set = {"inputs.v = { normal = { mean = 0, sd = 1 } }"}};
  const Problem faint = {.job = expression_job("1 + 1e-3 * pow(fabs(4 + v), -0.8)", {}, {}, normal),
                         .exact = 1.000349415374};
  Study study(faint);
  for (int seed = 1; seed <= 20; ++seed)
    CHECK(std::fabs(faint.pull_of(study.run("auto", default_goal, seed).outputs[0])) < 5);
}

TEST_CASE("a tail that falls too slowly for doubles is in the error") {
  for (const Problem& problem :
       {integral("pow(x[0], -1.01)", "1:inf", 100),
        integral("1 / (x[0] * pow(log(x[0]), 1.5))", "2:inf", 2 / std::sqrt(std::log(2.0))),
        integral("1 / (x[0] * pow(-log(x[0]), 1.2))", "0:0.5", 5 / std::pow(std::log(2.0), 0.2))}) {
    const Result result = Study(problem).run("auto", {.rel_error = 0.01}, 1);
    INFO(problem.name);
    CHECK(result.status == Status::inconclusive);
    CHECK(errors_off(result.outputs[0], problem.exact) < 2);
  }
}

TEST_CASE("a pole at the origin diverges") {
  const Problem pole = integral("1 / (x[0] * x[0] + x[1] * x[1])", "-1:1", HUGE_VAL, "2");
  CHECK(Study(pole).run("auto", {.samples = 100'000'000}, 1).status == Status::divergent);
}

TEST_CASE("a loop as long as a coordinate is not sent far out") {
  // The count is x rounded up.
  check_solved(integral("({ double n = 0; while (n < x[0]) n += 1; n * exp(-x[0]); })", "0:inf",
                        1 / (1 - std::exp(-1.0))));
}

TEST_CASE("a dear model looks little, unless it is told to look more" *
          doctest::test_suite("long")) {
  const auto samples_of = [](const std::string& more) {
    LoadedJob loaded(R"toml(parameters.steps = 1e6
      sampler.rel_error = 0.1
      )toml" + more + R"toml(
      [model]
      dimensions = 2
      expression = "({ double y = 1 + x[0]; for (int i = 0; i < s->param.steps; i++) if (y < 0) y = sin(y); y; })")toml");
    const Result result = run_default(loaded);
    CHECK(result.status == Status::converged);
    return result.samples;
  };
  CHECK(samples_of("") < 4000);
  CHECK(samples_of("sampler.looks = 0") == 256);
  CHECK(looks_for({}, {.operations = 4e7}) == fewest_looks);
}

TEST_CASE("every mode and lobe is found" * doctest::test_suite("long")) {
  for (const char* name : {"rp111", "narrow_0.02_beside_broad_5d", "peaks_at_0_and_1e3",
                           "loggamma_10d", "shells_5d"}) {
    check_solved(hard_problem(name));
  }
  // Two thin ridges across the axes, one with a fiftieth of the mass.
  check_solved(
      integral("exp(-pow(x[0] + x[1], 2) / 8 - 5e3 * pow(x[0] - x[1], 2)) + "
               "exp(-2 * pow(x[0] - x[1] - 7, 2) - 8e5 * pow(x[0] + x[1] - 1, 2))",
               "-20:20", M_PI / 2 * (1 / std::sqrt(5e3 / 8) + 1 / std::sqrt(16e5)), "2"));
}

TEST_CASE("the tips of a curved ridge and the neck of a funnel are reached") {
  check_solved(hard_problem("rosenbrock_half_5d"));
  check_solved(hard_problem("corr_funnel_2d"));
}

TEST_CASE("every scale and both ends are reached" * doctest::test_suite("long")) {
  for (const char* name :
       {"normal_above_8", "normal_below_-8", "exponential_above_35", "half_line_scale_1e-20",
        "half_line_scale_1e20", "two_decays_1_and_1e-6", "peak_at_1e6", "heavy_tail_1.1", "beta_2d",
        "lognormal_mean_sigma6", "wide_bounds_1e3_3d"}) {
    check_solved(hard_problem(name), 1);
  }
  check_solved(integral("exp(-pow(x[0] / 1e-24, 2))", "-inf:inf", 1e-24 * std::sqrt(M_PI)), 1);
  check_solved(integral("pow(-x[0], -0.9)", "-1:0", 10), 1);
}

TEST_CASE("error bars hold in a power tail, and beside a jump near a bound" *
          doctest::test_suite("long")) {
  const Problem jump =
      integral("exp(x[0]) + 0.5 * (x[0] < 0.003)", "0:1", std::expm1(1.0) + 0.0015);
  for (const Problem& problem : {hard_problem("student_t3_over_the_plane"), jump}) {
    Study study(problem);
    constexpr int seeds = 60;
    int covered = 0;
    double pulls = 0;
    for (int seed = 1; seed <= seeds; ++seed) {
      const double pull = problem.pull_of(study.run("auto", default_goal, seed).outputs[0]);
      covered += std::fabs(pull) < 2 ? 1 : 0;
      pulls += pull;
    }
    INFO(problem.name);
    CHECK(covered >= 0.88 * seeds);
    CHECK(std::fabs(pulls / seeds) < 0.4);
  }
}

TEST_CASE("a divergent integral ends soon, and says where") {
  const std::vector<std::pair<Problem, std::string>> cases = {
      {hard_problem("divergent_tail"), "as x[0] goes to inf"},
      {hard_problem("divergent_faint"), "as x[0] goes to 0"},
      {hard_problem("divergent_interior"), "pole near x[0] = 0.3"},
      {hard_problem("divergent_2d"), "as x[0] goes to 0 and x[1] goes to 0"},
      {hard_problem("divergent_ratio_of_normals"), "v2 = 0"},
      {integral("1 / (x[0] * log(x[0]))", "2:inf"), "as x[0] goes to inf"},
      {integral("1 / (pow(1 - x[0], 2) + x[1] * x[1])", "0:1", HUGE_VAL, "3"),
       "x[0] = 1, x[1] = 0"},
      {{.job = expression_job("1 / uniform(s)", {}, {}, {})}, "own draws"}};
  for (const auto& [problem, where] : cases) {
    const Result result = Study(problem).run("auto", default_goal, 1);
    const std::string told = problem.name + ": " + warnings_in(result);
    INFO(told);
    CHECK(result.status == Status::divergent);
    CHECK(std::isnan(result.outputs[0].mean));
    CHECK(says(result, where));
    CHECK(result.samples < 20 * most_looks);
  }
  Study tail(cases.front().first);
  for (const std::string& method : method_names()) {
    CHECK_MESSAGE(tail.run(method, {.samples = 1'000'000}, 1).status == Status::divergent, method);
  }
}

TEST_CASE("what only looks divergent, or fails only at absurd arguments, is solved") {
  for (const Problem& slow :
       {integral("pow(x[0], -0.95)", "0:1", 20),
        integral("1 / (x[0] * pow(-log(x[0]), 3))", "0:0.5", 0.5 / (M_LN2 * M_LN2))}) {
    const Result result = Study(slow).run("auto", {.rel_error = 0.01}, 1);
    CHECK(result.status == Status::converged);
    CHECK(std::fabs(slow.pull_of(result.outputs[0])) < 4);
  }
  check_solved(integral("1e-20 / pow(x[0] + 1e-20, 2) * x[1]", "0:1", 0.5, "2"), 1);
  check_solved(
      integral("exp(-x[0] / 1e15) / (1 + x[0])", "0:inf", std::log(1e15) - 0.5772156649015329), 1);
  check_solved(integral("pow(x[0], 3) / (exp(x[0]) - 1)", "0:inf", std::pow(M_PI, 4) / 15), 1);
  // The sum of 1 / (k! (k - 1)) from 2 on. Below 1e-16, this gives -1 / x.
  double series = 0;
  for (int k = 2; k < 20; ++k) series += 1 / std::tgamma(k + 1) / (k - 1);
  check_solved(integral("(exp(x[0]) - 1 - x[0]) / (x[0] * x[0])", "0:1", series), 1);
}

TEST_CASE("mass that no double reaches, and a method that cannot reach a peak, do not converge") {
  const Problem upper = integral("pow(1 - x[0], -0.9)", "0:1", 10);
  const Result result = Study(upper).run("auto", default_goal, 1);
  CHECK(result.status == Status::inconclusive);
  CHECK(says(result, "out of reach as x[0] goes to 1"));
  CHECK(std::fabs(upper.pull_of(result.outputs[0])) < 2);

  const Problem far = hard_problem("two_decays_1_and_1e-6");
  const Result sobol = Study(far).run("sobol", {.rel_error = 1e-3, .samples = 300'000}, 1);
  CHECK(sobol.status == Status::sample_limit);
  CHECK(sobol.outputs[0].error.value_or(1) > 0.3);
}

TEST_CASE("NaN in the midst of a narrow peak fails the run") {
  const Problem holed = integral(
      "exp(-pow((x[0] - 0.3) / 1e-9, 2) / 1e4) * (fabs(x[0] - 0.3) < 1e-8 ? NAN : 1) + "
      "1e-20 / (1e-14 + pow(x[0] - 0.3, 2))",
      "0:1");
  CHECK_THROWS_WITH((void)Study(holed).run("auto", default_goal, 1), doctest::Contains("is NaN"));
}

TEST_CASE("no output is given up, and one that is zero or divergent holds up no other" *
          doctest::test_suite("long")) {
  const auto run_with = [](const std::string& third) {
    LoadedJob loaded(
        R"([model]
      source = "model.c"
      outputs = ["margin", "fail", "third"]
      [inputs]
      strength = { normal = { mean = 300, sd = 20 } }
      load = { normal = { mean = 200, sd = 15 } })",
        "#include <math.h>\nvoid model(Sample *s) { s->out.margin = s->in.strength - s->in.load;"
        "s->out.fail = s->out.margin < 0; s->out.third = " +
            third + "; }");
    Result result = run_default(loaded);
    INFO(third, ": ", warnings_in(result));
    CHECK(errors_off(result.outputs[0], 100) < 4);
    CHECK(errors_off(result.outputs[1], 3.167124183311998e-5) < 4);
    CHECK(result.outputs[1].error < 3.2e-8);
    CHECK(result.samples < 40 * most_looks);
    return result;
  };
  const Result rarer = run_with("s->in.load > 335");
  CHECK(rarer.status == Status::converged);
  CHECK(errors_off(rarer.outputs[2], 1.1285884059538e-19) < 4);
  const Result zero = run_with("s->in.load - 200");
  CHECK(zero.status == Status::inconclusive);
  CHECK(says(zero, "'third': the mean cannot be told from zero"));
  const Result pole = run_with("1 / (s->in.load - 230)");
  CHECK(pole.status == Status::divergent);
  CHECK(says(pole, "'third': diverges at a pole"));
  CHECK(run_with("s->in.load > 1e9").status == Status::inconclusive);
}

TEST_CASE("a mean of zero ends promptly with its error, and a small one is still measured") {
  const Problem noise = integral("normal(s)", "0:1", 0);
  Study study(noise);
  const Result result = study.run("auto", default_goal, 1);
  CHECK(result.status == Status::inconclusive);
  CHECK(says(result, "no relative error can be reached"));
  CHECK(errors_off(result.outputs[0], 0) < 4);
  CHECK(result.samples < 20 * most_looks);
  CHECK(study.run("auto", {.abs_error = 5e-4}, 1).status == Status::converged);
  check_solved(integral("x[0] - 0.5 + 1e-6", "0:1", 1e-6), 1);
}

TEST_CASE("a model that underflows everywhere is told so, and a rare one is not") {
  const Goal goal{.rel_error = 1e-3, .samples = 300'000};
  const Problem tiny = integral("exp(-1000 - x[0])", "0:1");
  const Result result = Study(tiny).run("auto", goal, 1);
  CHECK(result.status == Status::inconclusive);
  CHECK(says(result, "underflows"));
  CHECK_FALSE(says(result, "rare"));
  const Problem rare = integral("uniform(s) < 1e-12", "0:1");
  CHECK(says(Study(rare).run("auto", goal, 1), "too rare"));
}

}  // namespace dicemill
