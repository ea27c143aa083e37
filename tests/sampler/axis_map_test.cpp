#include "sampler/methods/axis_map.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

constexpr std::size_t bins = 256;

/// Refines a map towards the distribution with this cumulative function, without noise.
AxisMap fitted_to(double (*cumulative)(double)) {
  AxisMap map(bins);
  for (int step = 0; step < 12; ++step) {
    std::vector<double> demand;
    for (std::size_t i = 0; i < bins; ++i) {
      demand.push_back(bins * (cumulative(map.edges()[i + 1]) - cumulative(map.edges()[i])));
    }
    map.refine(demand, 0, 0.01);
  }
  return map;
}

}  // namespace

TEST_CASE("a map's edges move to the quantiles of what is wanted") {
  const AxisMap map = fitted_to([](double x) { return (x + x * x) / 2; });
  for (std::size_t i = 0; i <= bins; i += 16) {
    const double x = map.edges()[i];
    CHECK((x + x * x) / 2 == doctest::Approx(static_cast<double>(i) / bins).epsilon(1e-3));
  }
}

TEST_CASE("a map widens slowly beside a cliff, and still covers all of its axis") {
  const AxisMap map = fitted_to([](double x) { return std::clamp((x - 0.3) / 0.001, 0.0, 1.0); });
  const auto& edges = map.edges();
  CHECK(edges.front() == 0);
  CHECK(edges.back() == 1);
  CHECK(edges[bins / 2] == doctest::Approx(0.3005).epsilon(2e-4));
  for (std::size_t i = 1; i < bins; ++i) {
    const double ratio = (edges[i + 1] - edges[i]) / (edges[i] - edges[i - 1]);
    CHECK(std::max(ratio, 1 / ratio) < 1.4);
  }
}

TEST_CASE("noise alone seldom moves a map") {
  std::mt19937_64 random(1);
  std::normal_distribution<double> noisy(1, 0.2);
  int moved = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> demand(bins);
    for (double& value : demand) value = noisy(random);
    AxisMap map(bins);
    map.refine(demand, 0.04, 0.01);
    moved += map.is_uniform() ? 0 : 1;
  }
  CHECK(moved < 20);
}

TEST_CASE("each output counts by its own size") {
  const auto weights = importance_of(std::vector<double>{1e-200, 0, 0, -1e200, 0, 0}, 2);
  CHECK(weights == std::vector<double>{1, 1, 0});
}

TEST_CASE("tempering evens weights out just enough") {
  std::vector<double> weights;
  weights.reserve(1000);
  for (int i = 0; i < 1000; ++i) weights.push_back(std::exp(-0.5 * i));
  const double power = temper(weights, 0.1);
  CHECK(weights[10] == doctest::Approx(std::exp(-5 * power)));
  CHECK(effective_count(weights) >= 100);
  CHECK(effective_count(weights) < 120);
  CHECK(temper(weights, 0.1) == 1);
}

}  // namespace dicemill
