#include "kernels/points.hpp"

#include <doctest/doctest.h>

#include <boost/random/sobol.hpp>
#include <cmath>
#include <numeric>
#include <set>

#include "kernels/sobol_table.hpp"

namespace dicemill {
namespace {

PointBlocks sobol_points(std::size_t axes, std::uint64_t scramble, std::uint64_t count) {
  return points_of({.seed = 3, .sequence = Sequence::sobol}, axes, {scramble << 32U, count});
}

}  // namespace

TEST_CASE("unscrambled, the Sobol points are Boost's") {
  constexpr std::size_t axes = 300;
  std::vector<dm_sobol_axis> tables;
  for (std::size_t axis = 0; axis < axes; ++axis) tables.push_back(sobol_table(axis));
  boost::random::sobol_engine<std::uint32_t, 32> engine(axes);
  for (const std::uint32_t count : {1U, 2U, 77U, 4096U, 123'456'789U, 4'000'000'000U}) {
    engine.seed(count - 1);
    const std::uint32_t index = count ^ (count >> 1U);  // Boost goes in Gray's order
    for (const dm_sobol_axis& table : tables) {
      dm_u32 digits = 0;
      for (unsigned part = 0; part < 6; ++part)
        digits ^= table.parts[part][index >> (6 * part) & 63U];
      REQUIRE(dm_reversed(digits) == engine());
    }
  }
}

TEST_CASE("scrambled points stratify every axis, and the first two together") {
  constexpr std::size_t axes = 3700;  // past the published table
  const PointBlocks points = sobol_points(axes, 5, 256);
  const auto cell = [&](std::size_t sample, std::size_t axis, int cells) {
    return static_cast<int>(points.at(sample, axis) * cells);
  };
  for (const std::size_t axis : {0, 1, 50, 3666, 3699}) {
    std::set<int> cells;
    for (std::size_t i = 0; i < 256; ++i) cells.insert(cell(i, axis, 256));
    CHECK(cells.size() == 256);
  }
  std::set<int> squares;
  for (std::size_t i = 0; i < 256; ++i) squares.insert(cell(i, 0, 16) * 16 + cell(i, 1, 16));
  CHECK(squares.size() == 256);
}

TEST_CASE("the scramble's errors have Owen's variance, and are close to normal") {
  constexpr int scrambles = 4000;
  constexpr double count = 1024;
  double squares = 0;
  double fourths = 0;
  for (int scramble = 0; scramble < scrambles; ++scramble) {
    const std::vector<double> x = sobol_points(1, scramble, 1024).coordinates;
    // Each point is uniform in its own cell.
    const double error =
        (std::accumulate(x.begin(), x.end(), 0.0) / count - 0.5) * std::sqrt(12 * count) * count;
    squares += error * error / scrambles;
    fourths += std::pow(error, 4) / scrambles;
  }
  CHECK(squares == doctest::Approx(1).epsilon(0.05));
  CHECK(fourths == doctest::Approx(3).epsilon(0.15));
}

}  // namespace dicemill
