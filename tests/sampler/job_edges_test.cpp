#include "sampler/job/sections/edges.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <string>

namespace dicemill {

using Edges = std::vector<double>;

TEST_CASE("linear edges are the decimals that a person would write") {
  CHECK(linear_edges({0, 0.3}, 3) == Edges{0, 0.1, 0.2, 0.3});
  CHECK(linear_edges({-0.7, 0.7}, 7) == Edges{-0.7, -0.5, -0.3, -0.1, 0.1, 0.3, 0.5, 0.7});
  const Edges tenths = linear_edges({0, 2}, 20);
  for (int i = 0; i <= 20; ++i) CHECK(tenths.at(i) == std::stod(std::to_string(i) + "e-1"));
}

TEST_CASE("linear edges keep their ends on any range") {
  constexpr double pi = std::numbers::pi;
  CHECK(linear_edges({-pi, pi}, 2) == Edges{-pi, 0, pi});
  CHECK(linear_edges({0, 1e308}, 2) == Edges{0, 5e307, 1e308});
}

TEST_CASE("log edges hit round numbers exactly") {
  CHECK(log_edges({1e-3, 1e2}, 5) == Edges{1e-3, 1e-2, 0.1, 1, 10, 100});
  CHECK(log_edges({2, 2000}, 3) == Edges{2, 20, 200, 2000});
  CHECK(log_edges({1, 16}, 4) == Edges{1, 2, 4, 8, 16});

  const Edges half_decades = log_edges({1e-300, 1e300}, 1200);
  for (std::size_t i = 0; i < 600; ++i) {
    const double decade = std::stod("1e" + std::to_string(static_cast<int>(i) - 300));
    CHECK(half_decades.at(2 * i) == decade);
    CHECK(std::abs(half_decades.at(2 * i + 1) / decade / std::sqrt(10.0) - 1) < 1e-12);
  }
}

}  // namespace dicemill
