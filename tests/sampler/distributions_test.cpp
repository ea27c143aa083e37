#include <doctest/doctest.h>

#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/extreme_value.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/pareto.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/distributions/triangular.hpp>
#include <boost/math/distributions/weibull.hpp>
#include <numbers>
#include <numeric>

#include "kernels/host_model.hpp"
#include "sampler/store/job_json.hpp"
#include "tests/sampler/job_folder.hpp"

namespace dicemill {
namespace {

namespace math = boost::math;
using Real = long double;
/// A value's probabilities below and above.
using TailsOf = std::function<std::pair<Real, Real>(Real)>;

const std::string input_lines = model_lines + "[inputs]\n";

Real normal_below(Real score) { return std::erfc(-score / std::numbers::sqrt2_v<Real>) / 2; }

template <typename Reference>
TailsOf tails_in(Reference reference, Real origin = 0, Real scale = 1) {
  return [=](Real value) {
    const auto [low, high] = math::support(reference);
    const Real x = (value - origin) / scale;
    if (x <= low || x >= high) return x <= low ? std::pair(0.0L, 1.0L) : std::pair(1.0L, 0.0L);
    return std::pair<Real, Real>(math::cdf(reference, x),
                                 math::cdf(math::complement(reference, x)));
  };
}

double value_at_score(const InputMap& map, double score) {
  map.apply({&score, 1});
  return score;
}

/// Whether the value that has this tail, below it or above, is within 1e-10 of `value`.
bool is_quantile(Real value, const TailsOf& tails, Real tail, bool is_below) {
  const Real margin = 1e-10L * std::fabs(value);
  const auto [less, more] = std::pair(tails(value - margin), tails(value + margin));
  return is_below ? less.first <= tail && tail <= more.first
                  : more.second <= tail && tail <= less.second;
}

/// Each input's values at 2^18 Sobol points.
std::vector<std::vector<double>> sampled_inputs(const Model& model) {
  HostModel host(model);
  host.set_round({.sequence = Sequence::sobol, .strands = {{0, 1 << 18}}});
  const std::vector<double> all = host.points_in({0, 1 << 18}).coordinates;
  std::vector<std::vector<double>> columns(model.axes());
  for (std::size_t i = 0; i < all.size(); ++i) columns[i % columns.size()].push_back(all[i]);
  return columns;
}

double covariance_of(const std::vector<double>& one, const std::vector<double>& other) {
  const auto count = static_cast<double>(one.size());
  const double mean = std::accumulate(one.begin(), one.end(), 0.0) / count;
  double sum = 0;
  for (std::size_t i = 0; i < one.size(); ++i) sum += (one[i] - mean) * other[i];
  return sum / count;
}

double correlation_of(const std::vector<double>& one, const std::vector<double>& other) {
  return covariance_of(one, other) /
         std::sqrt(covariance_of(one, one) * covariance_of(other, other));
}

/// Ties share the middle of their ranks.
std::vector<double> ranks_of(std::vector<double> values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  for (double& value : values) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    value = static_cast<double>((first - sorted.begin()) + (last - sorted.begin()));
  }
  return values;
}

}  // namespace

TEST_CASE("each quantile function is right to 1e-10, from 1e-15 to 1 - 1e-15 and beyond") {
  using Beta = math::beta_distribution<Real>;
  using Gamma = math::gamma_distribution<Real>;
  using Student = math::students_t_distribution<Real>;
  const std::vector<std::pair<std::string, TailsOf>> cases = {
      {"gamma = { shape = 2, scale = 3 }", tails_in(Gamma(2, 3))},
      {"gamma = { shape = 0.25, rate = 4 }", tails_in(Gamma(0.25, 0.25))},
      {"gamma = { mean = 100, sd = 1 }", tails_in(Gamma(1e4, 0.01L))},
      {"beta = { alpha = 0.25, beta = 5 }", tails_in(Beta(0.25, 5))},
      {"beta = { a = 300, b = 2000, low = -1, high = 3 }", tails_in(Beta(300, 2000), -1, 4)},
      {"pert = { low = 1, mode = 2, high = 5 }", tails_in(Beta(2, 4), 1, 4)},
      {"student = { df = 0.3 }", tails_in(Student(0.3))},
      {"student = { df = 4, location = 10, scale = 2 }", tails_in(Student(4), 10, 2)},
      {"student = { df = 1e5 }", tails_in(Student(1e5))},
      {"beta = { a = 0.5, b = 1e7 }", tails_in(Beta(0.5, 1e7))},
      {"beta = { a = 1e6, b = 1e6, low = -1, high = 1 }", tails_in(Beta(1e6, 1e6), -1, 2)},
      {"gamma = { shape = 0.08, scale = 1e200 }", tails_in(Gamma(0.08, 1e200))},
      {"beta = { a = 0.001, b = 0.001 }, truncate = [0.1, 0.9]",
       [](Real x) {
         const auto below = [](Real place) { return math::cdf(Beta(0.001, 0.001), place); };
         const Real mass = below(0.9) - below(0.1);
         return std::pair((below(x) - below(0.1)) / mass, (below(0.9) - below(x)) / mass);
       }},
      {"gumbel = { location = 3, scale = 2 }",
       tails_in(math::extreme_value_distribution<Real>(3, 2))},
      {"weibull = { shape = 0.5, scale = 8 }", tails_in(math::weibull_distribution<Real>(0.5, 8))},
      {"pareto = { shape = 1.5, scale = 2 }", tails_in(math::pareto_distribution<Real>(2, 1.5))},
      {"triangular = { low = 0, mode = 2, high = 5 }",
       tails_in(math::triangular_distribution<Real>(0, 2, 5))},
      {"loguniform = [1e-20, 1e5]",
       [](Real x) {
         return std::pair(std::log(x / 1e-20) / std::log(1e25L),
                          std::log(1e5 / x) / std::log(1e25L));
       }},
      {"exponential = { mean = 2 }, truncate = [0, 1]",
       [](Real x) {
         return std::pair(std::expm1(-x / 2) / std::expm1(-0.5L),
                          std::expm1((1 - x) / 2) / std::expm1(0.5L));
       }},
      {"normal = { mean = 0, sd = 1 }, truncate = [0, inf]",
       [](Real x) {
         return std::pair(std::erf(x / std::numbers::sqrt2_v<Real>), 2 * normal_below(-x));
       }},
      {"normal = { mean = 0, sd = 1 }, truncate = [20, 1e300]", [](Real x) {
         const Real above = normal_below(-x) / normal_below(-20);
         return std::pair(1 - above, above);
       }}};
  const JobFolder folder;
  for (const auto& [text, tails] : cases) {
    const InputMap map(folder.read(fmt::format("{}a = {{ {} }}", input_lines, text)).model);
    int wrong = 0;
    for (int step = -300; step <= 300; ++step) {
      const double score = step / 25.0 + 0.01;
      const Real tail = normal_below(-std::fabs(score));
      wrong += is_quantile(value_at_score(map, score), tails, tail, score < 0) ? 0 : 1;
    }
    const std::string& label = text;
    CHECK_MESSAGE(wrong == 0, label);
  }
}

TEST_CASE("so are those of the inputs that need no table") {
  const auto normal_tails = [](Real z) { return std::pair(normal_below(z), normal_below(-z)); };
  const std::vector<std::pair<std::string, TailsOf>> cases = {
      {"uniform = [0, 7]", [](Real x) { return std::pair(x / 7, (7 - x) / 7); }},
      {"normal = { mean = 0, sd = 3 }", [&](Real x) { return normal_tails(x / 3); }},
      {"lognormal = { mu = 2, sigma = 5 }",
       [&](Real x) { return normal_tails((std::log(x) - 2) / 5); }},
      {"exponential = { mean = 4 }",
       [](Real x) { return std::pair(-std::expm1(-x / 4), std::exp(-x / 4)); }}};
  const JobFolder folder;
  for (const auto& [text, tails] : cases) {
    const Axis axis =
        axes_of(folder.read(fmt::format("{}a = {{ {} }}", input_lines, text)).model).back();
    int wrong = 0;
    for (int step = 4; step <= 150; ++step) {
      const double tail = std::pow(10, -step / 10.0);
      for (const double place : {tail, 1 - tail}) {
        const bool is_below = place < 0.5;
        const double value = dm_place(axis.kind, axis.placement, place).value;
        wrong += is_quantile(value, tails, is_below ? place : 1 - place, is_below) ? 0 : 1;
      }
    }
    const std::string& label = text;
    CHECK_MESSAGE(wrong == 0, label);
  }
}

TEST_CASE("discrete inputs and tables take just their values, at the right probabilities") {
  const JobFolder folder;
  folder.write("data.csv", "p,value\n0,10\n0.5,20\n0.75,20\n1,60\n");
  const auto map_of = [&](const std::string& text) {
    return InputMap(
        folder.read(input_lines + "a = { " + text + " }\n[tables]\nt = 'data.csv'").model);
  };
  const InputMap counts = map_of("poisson = { mean = 37.5 }");
  for (int step = -32; step <= 40; ++step) {
    const double score = step / 4.0 + 0.01, count = value_at_score(counts, score);
    const math::poisson_distribution<Real> reference(37.5);
    CHECK(math::cdf(math::complement(reference, count)) <= normal_below(-score));
    CHECK((count == 0 || math::cdf(math::complement(reference, count - 1)) > normal_below(-score)));
  }
  const InputMap rare = map_of("bernoulli = { p = 1e-20 }");
  CHECK(std::pair(value_at_score(rare, 9.2), value_at_score(rare, 9.3)) == std::pair(0.0, 1.0));
  const InputMap listed =
      map_of("discrete = { values = [5, 0.1, 2], weights = [1, 1, 6] }, truncate = [0, 2]");
  CHECK(std::pair(value_at_score(listed, -1.1), value_at_score(listed, 30)) == std::pair(0.1, 2.0));
  const InputMap measured = map_of("empirical = { table = 't', column = 1 }");
  CHECK(std::pair(value_at_score(measured, 0.6), value_at_score(measured, 0.7)) ==
        std::pair(20.0, 60.0));
  const InputMap curve = map_of("quantile = 't'");
  CHECK(value_at_score(curve, -1) == doctest::Approx(10 + 20 * normal_below(-1)).epsilon(1e-12));
  CHECK(value_at_score(curve, 0.3) == 20);
  CHECK(value_at_score(curve, 2) == doctest::Approx(60 - 160 * normal_below(-2)).epsilon(1e-12));
}

TEST_CASE("a distribution that is given by its mean and sd has them") {
  const JobFolder folder;
  for (const std::string name : {"lognormal", "gumbel", "weibull", "gamma", "beta", "student"}) {
    const std::string more = name == "student" ? ", df = 9" : "";
    const Job job = folder.read(
        fmt::format("{}a = {{ {} = {{ mean = 0.3, sd = 0.1{} }} }}", input_lines, name, more));
    const std::vector<double> values = sampled_inputs(job.model).front();
    INFO(name);
    CHECK(std::accumulate(values.begin(), values.end(), 0.0) / (1 << 18) ==
          doctest::Approx(0.3).epsilon(1e-5));
    CHECK(std::sqrt(covariance_of(values, values)) == doctest::Approx(0.1).epsilon(1e-4));
  }
}

TEST_CASE("sampled correlations are the stated ones") {
  const std::string inputs = input_lines + R"(
    a = { lognormal = { mu = 0, sigma = 0.7 } }
    b = { gumbel = { mean = 150, sd = 35 }, truncate = [100, inf] }
    c = { poisson = 2 }
    d = { bernoulli = 0.3, count = 2 }
    )";
  const std::string pairs = "a.b = -0.5\nc.a = 0.4\nd.d = 0.6\n'd[1]'.c = 0.2\n";
  const JobFolder folder;
  for (const std::string table : {"[correlations]\n", "[rank_correlations]\n"}) {
    auto values = sampled_inputs(folder.read(fmt::format("{}{}{}", inputs, table, pairs)).model);
    if (table.starts_with("[rank")) std::ranges::transform(values, values.begin(), ranks_of);
    for (const auto& [i, j, stated] :
         {std::tuple(0, 1, -0.5), {0, 2, 0.4}, {3, 4, 0.6}, {2, 4, 0.2}, {1, 2, 0.0}}) {
      const std::string label = fmt::format("{}{} and {}", table, i, j);
      CHECK_MESSAGE(std::fabs(correlation_of(values[i], values[j]) - stated) < 1e-3, label);
    }
  }
}

TEST_CASE("discrete inputs have their stated correlation, right up to the limits") {
  const JobFolder folder;
  folder.write("jump.csv", "0,0\n0.7,0\n0.7,1\n1,1\n");
  const auto job_of = [](const char* first, const char* second, double stated) {
    return fmt::format(
        "{}a = {{ {} }}\nb = {{ {} }}\n[correlations]\na.b = {}\n[tables]\nt = 'jump.csv'",
        input_lines, first, second, stated);
  };
  for (const auto& [first, second, low, high] :
       {std::tuple("bernoulli = 0.3", "bernoulli = 0.3", -0.4286, 1.0),
        {"bernoulli = 0.3", "quantile = 't'", -0.4286, 1.0},
        {"bernoulli = 0.5", "bernoulli = 0.499", -0.998, 0.998},
        {"poisson = 0.5", "poisson = 0.5", -0.5, 1.0}}) {
    const std::string label = fmt::format("{} and {}", first, second);
    const std::string refusal = folder.refusal(job_of(first, second, -1));
    CHECK_MESSAGE(refusal.find(fmt::format("{:.4f} to {:.4f}", low, high)) != std::string::npos,
                  refusal);
    for (const double stated : {low, high - 0.003, high}) {
      const auto values = sampled_inputs(folder.read(job_of(first, second, stated)).model);
      CHECK_MESSAGE(std::fabs(correlation_of(values[0], values[1]) - stated) < 3e-4, label, stated);
    }
  }
}

TEST_CASE("a sampler of one's own can name a mapped input's value") {
  const Model model = JobFolder()
                          .read(input_lines + R"(
    a = { weibull = { shape = 2, scale = 8 } }
    b = { poisson = 3 }
    c = { uniform = [0, 1] }
    [correlations]
    a.b = 0.5)")
                          .model;
  const InputMap map(model);
  std::vector<double> point = {1e-3, 7, 0.25};
  map.undo(point);
  map.apply(point);
  CHECK(point[0] == doctest::Approx(1e-3).epsilon(1e-14));
  CHECK(std::pair(point[1], point[2]) == std::pair(7.0, 0.25));
}

TEST_CASE("impossible inputs, correlations and statistics are refused with the cause") {
  const JobFolder folder;
  folder.write("data.csv", "0.1,1\n1,2\n");
  const std::string three =
      "a = { lognormal = { mu = 0, sigma = 2 } }\nb = { uniform = [0, 1], count = 3 }\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a = { triangular = { low = 1, mode = 6, high = 5 } }",
       "4: inputs.a.triangular.mode is 6, outside"},
      {"a = { beta = { mean = 0.5, sd = 0.6 } }", "4: inputs.a.beta.sd is too large"},
      {"a = { gumbel = { mean = 1, scale = 2 } }", "4: inputs.a.gumbel mixes 'scale' with"},
      {"a = { bernoulli = 30 }", "4: inputs.a.bernoulli must be from 0 to 1"},
      {"a = { loguniform = [-3, 2] }", "4: inputs.a.loguniform must start above 0"},
      {"a = { discrete = { values = [1, 2], weights = [0,5, 0,5] } }",
       "4: inputs.a.discrete.weights has 4"},
      {"a = { exponential = { mean = 1 }, truncate = [-2, -1] }",
       "4: inputs.a has next to no probability"},
      {"a = { poisson = 3, truncate = [1.2, 1.8] }", "4: inputs.a has next to no probability"},
      {"a = { normal = { mean = 0, sd = 1, count = 3 } }",
       "4: inputs.a.normal.count belongs beside"},
      {"a = { empirical = 'lost' }", "4: inputs.a needs the table 'lost'"},
      {"a = { quantile = 't' }\n[tables]\nt = 'data.csv'",
       "4: inputs.a needs probabilities from 0 to 1"},
      {three + "[correlations]\na.b = 0.9",
       "7: correlations.a.b is 0.9, but these two distributions allow only -0.1994 to"},
      {three + "[correlations]\nb.b = -0.7",
       "7: correlations.b.b and the other correlations of 'b[2]' contradict"},
      {three + "[correlations]\na.c = 0.1", "7: correlations.a.c names 'c', which is no input"},
      {three + "[correlations]\na.b = 0.1\nb.a = 0.1",
       "8: correlations.b.a correlates 'b[0]' and 'a' a second"},
      {"a = { student = { df = 2 }, count = 2 }\n[correlations]\na.a = 0.1",
       "6: correlations.a.a is not defined"},
      {three + "[correlations]\nb.b = 0.1\n[statistics]\nvalue = { sensitivity = true }",
       "9: statistics.value.sensitivity cannot be had with correlated inputs"},
      {"[statistics]\nvalue = { quantiles = [95] }",
       "5: statistics.value.quantiles[0] must be a probability"},
      {"[statistics]\nvalu = { sd = true }", "5: statistics.valu names no output"}};
  for (const auto& [text, start] : cases)
    check_message(folder.refusal(input_lines + text), "job.toml:" + start);
  check_message(
      folder.refusal(model_lines + "bounds = [0, 2]\n[statistics]\nvalue = { sd = true }"),
      "job.toml:5: statistics.value needs a probability distribution");
}

TEST_CASE("a study's job survives as text and as JSON") {
  const JobFolder folder;
  const Job job = folder.read(model_lines + R"(
    outputs = ["loss", "profile[3]"]
    log_outputs = ["evidence", "part[2]"]
    [inputs]
    a = { beta = { mean = 2, sd = 0.3, low = 1, high = 4 }, truncate = [-inf, 3], count = 2 }
    b = { discrete = { values = [1, 2.5], weights = [3, 1] } }
    c = { student = { df = 5, sd = 2 } }
    [correlations]
    a.b = 0.2
    [rank_correlations]
    b.c = -0.1
    [statistics]
    profile = { sd = true, quantiles = 0.5, shortfall = [0.01, 0.99] })");
  CHECK(job.model.outputs.size() == 7);
  CHECK(job.model.statistics.size() == 3);
  Model again = folder.read(job_file_text(job)).model;
  CHECK(again.correlations.size() == 3);
  again.correlations = job.model.correlations;  // TOML groups them by their first name
  CHECK(again == job.model);
  Model stored = job_from_json(job_to_json(job)).model;
  stored.source = job.model.source;
  CHECK(stored == job.model);
}

}  // namespace dicemill
