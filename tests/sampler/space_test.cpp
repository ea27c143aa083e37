#include "sampler/search/space.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "sampler/methods/clusters.hpp"

namespace dicemill {
namespace {

const Model every_kind = {
    .bounds = {{0, 1}, {-3, 0}, {0, HUGE_VAL}, {-HUGE_VAL, 0}, {-HUGE_VAL, HUGE_VAL}},
    .inputs = {{"u", Distribution::uniform, 0, 5},
               {"n", Distribution::normal, 2, 3},
               {"l", Distribution::lognormal, 1, 0.5},
               {"e", Distribution::exponential, 2, 0}}};

}  // namespace

TEST_CASE("both ends of an axis are reached far beyond the unit cube's last double") {
  const Space space = Space::normal(every_kind);
  for (std::size_t axis = 0; axis < space.axes(); ++axis) {
    for (const double place : {-20.0, -9.0, -0.7, 0.7, 9.0, 20.0}) {
      // Doubles themselves are coarse beside a bound that is not 0.
      const double bound = std::round(space.value_at(axis, place * 1.2));
      if (bound != 0 && std::fabs(space.value_at(axis, place) - bound) < 1e-9 &&
          std::fabs(bound) < 9)
        continue;
      INFO(axis, " at ", place);
      CHECK(space.along(axis, space.value_at(axis, place)) ==
            doctest::Approx(place).epsilon(1e-12));
    }
  }
  const double tail = 0.5 * std::erfc(20 / std::sqrt(2.0));
  CHECK(space.value_at(1, 20) / (-3 * tail) == doctest::Approx(1).epsilon(1e-12));
  CHECK(space.value_at(2, 20) * tail == doctest::Approx(1).epsilon(1e-12));
  CHECK(space.value_at(8, 20) == doctest::Approx(-2 * std::log(tail)).epsilon(1e-12));
}

TEST_CASE("a mixture's density is that of its points, Cauchy tails and all, in both spaces") {
  for (const Space& space : {Space::normal(every_kind), Space::own(every_kind)}) {
    const ClusterSpace clusters(space, false);
    Cluster leaning = clusters.ball(0.7);
    leaning.shares = {0.1, 0.1, 0.1, 0.1, 0.6};
    leaning.covariance[clusters.entry(7, 6)] = 0.3;
    const Round round{.seed = 1,
                      .sequence = Sequence::sobol,
                      .mixture = clusters.pack({leaning, clusters.ball(1.1)}, 0.2)};
    constexpr std::size_t count = 1 << 17;
    const PointBlocks points = points_of(round, space.axes(), {0, count});
    const PointBlocks cube = space.in_cube(points);
    const std::vector<double> densities = space.log_densities(round.mixture, space.linked(points));
    double volume = 0;
    double product = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double weight = points.weights[i] * std::exp(-densities[i]) / count;
      volume += weight;
      product += weight * cube.at(i, 1) * cube.at(i, 3) * cube.at(i, 8);
    }
    CHECK(volume == doctest::Approx(1).epsilon(0.004));
    CHECK(product / 0.125 == doctest::Approx(1).epsilon(0.008));
  }
}

}  // namespace dicemill
