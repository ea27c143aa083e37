#include <doctest/doctest.h>

#include <cstdlib>
#include <map>

#include "sampler/methods/methods.hpp"
#include "tests/sampler/in_process.hpp"

namespace dicemill {
namespace {

struct ClosedForm {
  std::string name;
  std::string expression;
  /// The rest of its job file.
  std::string tables;
  std::map<std::string, double> exact;
};

const std::string unit_normal = "{ normal = { mean = 0, sd = 1 } }";

const std::vector<ClosedForm> closed_forms = {
    {"Ishigami",
     "sin(v[0]) + 7 * pow(sin(v[1]), 2) + 0.1 * pow(v[2], 4) * sin(v[0])",
     R"([inputs]
        v = { uniform = [-3.141592653589793, 3.141592653589793], count = 3 }
        [statistics]
        value = { sd = true, sensitivity = true })",
     {{"value.sd", 3.7208316195064853},
      {"value.first_order(v[0])", 0.31390519114781146},
      {"value.first_order(v[1])", 0.4424111447900409},
      {"value.first_order(v[2])", 0},
      {"value.total(v[0])", 0.5575888552099592},
      {"value.total(v[2])", 0.2436836640621477}}},
    // With the parts 1/3, 1/12 and 1/300, and a fourth input that does nothing.
    {"Sobol's g",
     "fabs(4 * v[0] - 2) * (fabs(4 * v[1] - 2) + 1) / 2 * (fabs(4 * v[2] - 2) + 9) / 10",
     R"([inputs]
        v = { uniform = [0, 1], count = 4 }
        [statistics]
        value = { sensitivity = true })",
     {{"value.first_order(v[0])", 900.0 / 1213},
      {"value.first_order(v[2])", 9.0 / 1213},
      {"value.total(v[1])", 301.0 / 1213},
      {"value.total(v[2])", 13.0 / 1213},
      {"value.total(v[3])", 0}}},
    {"correlated normals",
     "a + b",
     "[inputs]\na = " + unit_normal + R"(
        b = { normal = { mean = 5, sd = 2 } }
        [correlations]
        a.b = -0.25
        [statistics]
        value = { sd = true, quantiles = [0.05, 0.5, 0.999], shortfall = [0.05, 0.99] })",
     {{"value.sd", 2},
      {"value.quantile(0.05)", 5 - 2 * 1.6448536269514729},
      {"value.quantile(0.5)", 5},
      {"value.quantile(0.999)", 5 + 2 * 3.090232306167813},
      {"value.shortfall(0.05)", 5 - 2 * 2.0627128075074253},
      {"value.shortfall(0.99)", 5 + 2 * 2.665214220345808}}},
    {"a lognormal tail",
     "exp(a)",
     "[inputs]\na = " + unit_normal + R"(
        [statistics]
        value = { sd = true, quantiles = [0.999], shortfall = [0.999] })",
     {{"value.sd", 2.1611974158950877},
      {"value.quantile(0.999)", 21.982183979582828},
      {"value.shortfall(0.999)", 30.169074081640314}}},
    // The larger of two Gumbel values is one too, with the location log 2.
    {"a Gumbel tail",
     "fmax(v[0], v[1])",
     R"([inputs]
        v = { gumbel = { location = 0, scale = 1 }, count = 2 }
        [statistics]
        value = { quantiles = [0.999999] })",
     {{"value.quantile(0.999999)", 14.508657238495255}}},
    {"a discrete output",
     "a + b",
     R"([inputs]
        a = { poisson = 3 }
        b = { poisson = 4 }
        [statistics]
        value = { sd = true, quantiles = [0.5, 0.9999], shortfall = [0.99] })",
     {{"value.sd", 2.6457513110645907},
      {"value.quantile(0.5)", 7},
      {"value.quantile(0.9999)", 19},
      {"value.shortfall(0.99)", 14.96389147289974}}},
    {"the model's own draws",
     "a + normal(s)",
     "[inputs]\na = " + unit_normal + R"(
        [statistics]
        value = { quantiles = [0.99], sensitivity = true })",
     {{"value.quantile(0.99)", 3.2899527142663745},
      {"value.first_order(a)", 0.5},
      {"value.total(a)", 0.5}}},
    {"an evidence",
     "-1400 - 0.5 * (pow((v[0] - 1) / 0.01, 2) + pow((v[1] + 2) / 0.001, 2))",
     R"(log_outputs = ["value"]
        [inputs]
        v = { normal = { mean = 0, sd = 1 }, count = 2 })",
     {{"log_value", -1414.0129239674716}}}};

std::string job_text_of(const std::string& expression, const std::string& tables) {
  return fmt::format("[model]\nexpression = '{}'\n{}\n", expression, tables);
}

Result run_once(LoadedJob& loaded) { return loaded.run(*make_sampler(loaded.job)); }

Result run_expression(const std::string& expression, const std::string& tables) {
  LoadedJob loaded(job_text_of(expression, tables));
  return run_once(loaded);
}

const OutputEstimate& estimate_named(const Result& result, const std::string& name) {
  return result.outputs.at(std::ranges::find(result.names, name) - result.names.begin());
}

/// 0 for an exact estimate that is right.
double score_of_estimate(const Result& result, const std::string& name, double exact) {
  const OutputEstimate& estimate = estimate_named(result, name);
  return estimate.mean == exact && estimate.error ? 0 : errors_off(estimate, exact);
}

}  // namespace

// With DICEMILL_SEEDS, it takes that many with the default settings, and prints each one's
// coverage.
TEST_CASE("the error bars of statistics hold" * doctest::test_suite("long")) {
  const char* wanted = std::getenv("DICEMILL_SEEDS");
  const int seeds = wanted == nullptr ? 8 : std::stoi(wanted);
  int runs = 0, all_covered = 0;
  for (const ClosedForm& problem : closed_forms) {
    LoadedJob loaded(job_text_of(problem.expression, problem.tables));
    if (wanted == nullptr) {
      loaded.job.looks = 1 << 13;
      loaded.job.goal.rel_error = 4e-3;
    }
    std::map<std::string, std::vector<double>> scores;
    for (int seed = 1; seed <= seeds; ++seed) {
      loaded.job.seed = seed;
      const Result result = run_once(loaded);
      CHECK_MESSAGE(result.status == Status::converged, problem.name, ", seed ", seed);
      for (const auto& [name, exact] : problem.exact)
        scores[name].push_back(score_of_estimate(result, name, exact));
    }
    for (const auto& [name, own] : scores) {
      const auto covered = std::ranges::count_if(own, [](double score) { return score <= 2; });
      const std::string label = fmt::format("{}, {}", problem.name, name);
      CHECK_MESSAGE(std::ranges::max(own) < 5, label);
      if (wanted != nullptr) {
        fmt::print("{}: {} of {}, at worst {:.1f} errors off\n", label, covered, seeds,
                   std::ranges::max(own));
      }
      runs += seeds;
      all_covered += static_cast<int>(covered);
    }
  }
  CHECK(all_covered >= 0.92 * runs);
}

TEST_CASE("a remote quantile takes few samples, also where its tail is a tiny region") {
  const Result result = run_expression("v[0] * v[0] + v[1] * v[1]", R"([inputs]
    v = { normal = { mean = 0, sd = 1 }, count = 2 }
    [statistics]
    value = { quantiles = [1e-8, 0.99999999] })");
  CHECK(result.status == Status::converged);
  CHECK(result.samples < 20'000'000);
  CHECK(score_of_estimate(result, "value.quantile(1e-08)", 2.00000001e-8) < 4);
  CHECK(score_of_estimate(result, "value.quantile(0.99999999)", -2 * std::log(1 - 0.99999999)) < 4);
}

TEST_CASE("quantiles at an everyday target do not pay for a lattice's looks") {
  LoadedJob loaded(job_text_of("10 * a + 3 * b + 6 * c", R"([inputs]
a = { normal = { mean = 0.07, sd = 0.18 } }
b = { normal = { mean = 0.03, sd = 0.06 } }
c = { normal = { mean = 0.05, sd = 0.12 } }
[statistics]
value = { sd = true, quantiles = [0.99, 0.999], shortfall = [0.99] })"));
  loaded.job.looks = 1 << 16;
  for (loaded.job.seed = 1; loaded.job.seed <= 4; ++loaded.job.seed) {
    const Result result = run_once(loaded);
    CHECK(result.status == Status::converged);
    CHECK(result.method != "lattice");
  }
}

TEST_CASE("a shortfall is not called exact after a few samples of its tail") {
  const std::string tables = R"([inputs]
    a = { bernoulli = 1e-5 }
    b = { bernoulli = 0.5 }
    [statistics]
    value = { shortfall = [0.99] }
    [sampler]
    samples = )";
  CHECK(!estimate_named(run_expression("100 * a + b", tables + "1000"), "value.shortfall(0.99)")
             .error);
  const OutputEstimate top =
      estimate_named(run_expression("b", tables + "1e5"), "value.shortfall(0.99)");
  CHECK(top.mean == 1);
  CHECK(top.error == 0.0);
}

TEST_CASE("a long tail of the other sign does not loosen a quantile's target") {
  const Result result = run_expression("1 - exp(10 * a)", "[inputs]\na = " + unit_normal + R"(
    [statistics]
    value = { quantiles = [0.6] }
    [sampler]
    looks = 4096
    targets = 'value.quantile(0.6)')");
  CHECK(estimate_named(result, "value.quantile(0.6)").error < 1e-3);
  CHECK(score_of_estimate(result, "value.quantile(0.6)", 1 - std::exp(-2.533471031357997)) < 4);
}

TEST_CASE("every method gives statistics") {
  for (const std::string& method : method_names()) {
    const Result result = run_expression("x[0] + a", R"(dimensions = 1
      [inputs]
      a = { uniform = [0, 1] }
      [statistics]
      value = { sd = true, quantiles = [0.98], sensitivity = true }
      [sampler]
      samples = 2e5
      method = ')" + method + "'");
    INFO(method);
    CHECK(result.samples <= 200'000);
    CHECK(score_of_estimate(result, "value.sd", std::sqrt(1 / 6.0)) < 4);
    CHECK(score_of_estimate(result, "value.quantile(0.98)", 1.8) < 4);
    CHECK(score_of_estimate(result, "value.total(x[0])", 0.5) < 4);
    CHECK(estimate_named(result, "value.quantile(0.98)").error < 0.01);
  }
}

TEST_CASE("a log output's mass is found far out in a tail") {
  const Result result =
      run_expression("30 * a", "log_outputs = 'value'\n[inputs]\na = " + unit_normal);
  CHECK(result.status == Status::converged);
  CHECK(score_of_estimate(result, "log_value", 450) < 4);
}

TEST_CASE("a log output is found where it is zero nearly everywhere, however zero is written" *
          doctest::test_suite("long")) {
  constexpr double log_of_tail = -20.736768949974707;
  for (const std::string zero : {"-INFINITY", "-1e300", "-1e30", "-1e6"}) {
    for (const double height : {-1e4, -500.0, -200.0, 0.0, 1e4}) {
      const std::string expression = fmt::format("a > 6 ? {} : {}", height, zero);
      CAPTURE(expression);
      const Result result =
          run_expression(expression, "log_outputs = 'value'\n[inputs]\na = " + unit_normal +
                                         "\n[sampler]\nrel_error = 0.01\nlooks = 1e4");
      CHECK(result.status == Status::converged);
      CHECK(score_of_estimate(result, "log_value", height + log_of_tail) < 4);
    }
  }
}

TEST_CASE("indices own up to variance in a tail that their points have not met") {
  const std::string tables = R"([inputs]
    v = { normal = { mean = 0, sd = 1 }, count = 3 }
    [statistics]
    value = { sensitivity = true }
    [sampler]
    rel_error = 0.05
    samples = 2e6
    looks = 1e5)";
  for (const auto& [tail, total] : {std::pair{"exp(4 * v[2] - 16)", 1.0 / 3},
                                    {"(v[2] > 5.5 ? 1e4 : 0)", 0.25648},
                                    {"(v[2] > 4.8 ? 1e3 : 0)", 0.35800}}) {
    const std::string expression = fmt::format("100 + v[0] + v[1] + {}", tail);
    CHECK_MESSAGE(
        score_of_estimate(run_expression(expression, tables), "value.total(v[0])", total) < 4,
        expression);
  }
}

TEST_CASE("the indices of a smooth model take few samples") {
  const Result result = run_expression("v[0] + v[1] * v[2] + v[3] * v[3]", R"([inputs]
    v = { normal = { mean = 0, sd = 1 }, count = 4 }
    [statistics]
    value = { sensitivity = true }
    [sampler]
    samples = 2e4)");
  CHECK(estimate_named(result, "value.first_order(v[3])").mean ==
        doctest::Approx(0.5).epsilon(1e-5));
  CHECK(estimate_named(result, "value.total(v[1])").mean == doctest::Approx(0.25).epsilon(1e-5));
}

// The well's radius is negative with a chance of 3e-10, and the flow is NaN there.
TEST_CASE("a proposal may reach inputs so remote that the model fails") {
  const Result result = run_expression(
      "2 * M_PI * tu * (hu - hl) / (log(r / rw) * (1 + tu / tl) + 2 * l * tu / (rw * rw * kw))",
      R"([inputs]
      rw = { normal = { mean = 0.1, sd = 0.0161812 } }
      r = { lognormal = { mu = 7.71, sigma = 1.0056 } }
      tu = { uniform = [63070, 115600] }
      hu = { uniform = [990, 1110] }
      tl = { uniform = [63.1, 116] }
      hl = { uniform = [700, 820] }
      l = { uniform = [1120, 1680] }
      kw = { uniform = [9855, 12045] }
      [statistics]
      value = { sensitivity = true }
      [sampler]
      samples = 4e6)");
  CHECK(estimate_named(result, "value.total(rw)").mean == doctest::Approx(0.694129).epsilon(1e-4));
}

TEST_CASE("a statistic that has no value ends the run, and says why") {
  const Result gap = run_expression("a", R"([inputs]
    a = { discrete = { values = [0, 1, 5], weights = [0.5, 0.45, 0.05] } }
    [statistics]
    value = { quantiles = [0.95, 0.99] }
    [sampler]
    looks = 1e5)");
  CHECK(gap.status == Status::inconclusive);
  CHECK(gap.warnings.at(0).starts_with("'value.quantile(0.95)': the output has a gap"));
  CHECK(estimate_named(gap, "value.quantile(0.99)").mean == 5);

  const std::string heavy = R"([inputs]
    a = { pareto = { shape = 1.5, scale = 1 } }
    [statistics]
    value = { sd = true, quantiles = [0.999] }
    )";
  CHECK(run_expression("a", heavy).status == Status::divergent);
  const Result chosen = run_expression("a", heavy + "[sampler]\ntargets = 'value.quantile(0.999)'");
  CHECK(chosen.status == Status::converged);
  CHECK(score_of_estimate(chosen, "value.quantile(0.999)", 100) < 4);
}

}  // namespace dicemill
