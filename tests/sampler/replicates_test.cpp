#include "sampler/estimates/replicates.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "common/base/error.hpp"
#include "sampler/rounds/round_collector.hpp"

namespace dicemill {

TEST_CASE("replicates of unequal length give errors that match the truth") {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  constexpr int runs = 4000;
  double squares = 0;
  for (int run = 0; run < runs; ++run) {
    Replicates replicates({.outputs = 1, .slots = 2}, 32);
    for (std::size_t i = 0; i < 32; ++i) {
      const std::uint64_t samples = i < 8 ? 200 : 100;
      const auto count = static_cast<double>(samples);
      const double sum = 5 * count + std::sqrt(count) * normal(random);
      replicates.add(i, samples, {{sum}, {9}, {{0, sum / count}}});
    }
    const OutputEstimate estimate = replicates.findings().outputs.front();
    squares += std::pow((estimate.mean - 5) / estimate.error.value_or(0), 2);
    if (run > 0) continue;
    CHECK(replicates.bins().front().mean == doctest::Approx(estimate.mean));
    CHECK(replicates.bins().front().error.value_or(0) ==
          doctest::Approx(estimate.error.value_or(1)));
  }
  CHECK(std::sqrt(squares / runs) == doctest::Approx(1).epsilon(0.025));
}

TEST_CASE("four replicates in parts give errors that cover, and keep their sums when joined") {
  std::mt19937_64 random(2);
  std::normal_distribution<double> normal;
  constexpr int runs = 4000;
  int covered = 0;
  for (int run = 0; run < runs; ++run) {
    Replicates replicates({.outputs = 1, .slots = 2}, Design{4, 4, true});
    double total = 0;
    const auto fill = [&](std::size_t part, std::uint64_t samples) {
      const double sum = std::sqrt(samples) * normal(random);
      replicates.add(part, samples, {{sum}, {9}, {{0, sum / static_cast<double>(samples)}}});
      total += sum;
    };
    for (std::size_t part = 0; part < 16; ++part) fill(part, 10);
    replicates.join_parts(1);
    for (const std::size_t part : {6, 7}) fill(part, 20);
    const OutputEstimate estimate = replicates.findings().outputs.front();
    covered += std::fabs(estimate.mean) < 2 * estimate.error.value_or(0) ? 1 : 0;
    if (run > 0) continue;
    CHECK(replicates.length(1) == 80);
    CHECK(estimate.mean == doctest::Approx(total / 200));
    CHECK(replicates.bins().front().mean == doctest::Approx(estimate.mean));
    CHECK(replicates.bins().front().error.value_or(0) ==
          doctest::Approx(estimate.error.value_or(1)));
  }
  CHECK(covered > 0.945 * runs);
  CHECK(covered < 0.985 * runs);
}

TEST_CASE("one replicate has no error, and one large sample is noticed") {
  Replicates replicates({.outputs = 1, .slots = 1}, 32);
  replicates.add(0, 100, {{100}, {2}});
  CHECK_FALSE(replicates.findings().outputs.front().error);
  for (std::size_t i = 1; i < 32; ++i) replicates.add(i, 100, {{Quad(100 + i % 7)}, {2}});
  CHECK_FALSE(replicates.findings().outputs.front().is_carried_by_few);
  replicates.add(3, 1, {{500}, {500}});
  CHECK(replicates.findings().outputs.front().is_carried_by_few);
}

TEST_CASE("a round is put together from ranges in any order, and a misfit is refused") {
  const Shape shape{.outputs = 1, .slots = 3};
  const Round round{.strands = {{0, 4}, {64, 4}}};
  RoundCollector collector(shape, round);
  collector.add({6, 8}, {.sums = {{1, 0, BinnedSum(5.0)}, {1, 2, BinnedSum(2.0)}}});
  CHECK_FALSE(collector.is_whole());
  collector.add({0, 6}, {.sums = {{0, 0, BinnedSum(1.0)}, {1, 0, BinnedSum(-7.0)}}});
  REQUIRE(collector.is_whole());
  const RoundResult result = collector.take();
  CHECK(static_cast<double>(result.strands[1].sums[0]) == -2);
  CHECK(result.strands[1].largest[0] == 7);
  REQUIRE(result.strands[1].bins.size() == 1);
  CHECK(result.strands[1].bins[0].bin == 1);
  CHECK(result.strands[1].bins[0].mean == 0.5);

  CHECK_THROWS_AS(RoundCollector(shape, round).add({0, 4}, {.sums = {{0, 3, {}}}}), Error);
  CHECK_THROWS_AS(RoundCollector(shape, round).add({0, 4}, {.sums = {{1, 0, {}}}}), Error);
}

}  // namespace dicemill
