#include "sampler/calls/call_statistics.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <random>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

Model two_programs() {
  return {.bounds = {{}}, .programs = {{{"./one"}}, {{"./two"}}}, .samples_per_call = 1000};
}

struct CallTrial {
  int boxes;
  int calls;
  double share_of_second;
  /// In units of a call's spread.
  double shift = 0;
};

/// Boxes differ far more than calls do. The two programs' spreads are skewed in opposite ways.
bool finds_disagreement(const CallTrial& trial, unsigned seed) {
  const Model model = two_programs();
  CallStatistics book(model);
  std::mt19937_64 random(seed);
  const auto uniform = [&] { return (static_cast<double>(random() >> 11U) + 0.5) * 0x1p-53; };
  for (int call = 0; call < trial.calls; ++call) {
    const double box = std::floor(uniform() * trial.boxes);
    // The second program gets more of the later boxes.
    const bool is_second = uniform() < trial.share_of_second * (0.5 + (box + 0.5) / trial.boxes);
    const double noise = -std::log(uniform()) - 1;
    const double value = 10 * box + (is_second ? trial.shift - noise : noise);
    book.add_call(is_second ? 1 : 0, std::array{box, 1.0}, std::array{value});
  }
  return book.disagreement({0}).has_value();
}

TEST_CASE("programs that agree get no warning") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    for (const CallTrial trial : {CallTrial{1, 40, 0.5}, CallTrial{1, 1000, 0.003},
                                  CallTrial{40, 1000, 0.2}, CallTrial{500, 2000, 0.5}}) {
      CHECK_FALSE(finds_disagreement(trial, seed));
    }
  }
}

TEST_CASE("programs that disagree get a warning") {
  CHECK(finds_disagreement({1, 3000, 0.5, 0.3}, 1));
  CHECK(finds_disagreement({1, 1000, 0.01, 20}, 1));
  CHECK(finds_disagreement({500, 2000, 0.5, 0.6}, 1));

  // As under `regions`: two calls in a box, and a few boxes far above the rest.
  const Model model = two_programs();
  CallStatistics book(model);
  for (int i = 0; i < 60; ++i) {
    const std::array box = {static_cast<double>(i), 1.0};
    book.add_call(0, box, std::array{std::exp(-i)});
    book.add_call(1, box, std::array{std::exp(-i) * (i % 10 == 0 ? 0.99 : 1.03)});
  }
  CHECK(book.disagreement({0}));
}

TEST_CASE("a gap counts only if it is not negligible, and outlives a resume") {
  const Model model = two_programs();
  CallStatistics book(model);
  for (std::uint64_t point = 0; point < 32; ++point) {
    book.add(0, {point, 1.0 / 32}, std::array{Moments{20, 1}});
  }
  CallStatistics resumed(model);
  resumed.begin_point(book.packed());
  for (std::uint64_t point = 0; point < 32; ++point) {
    resumed.add(1, {point, 1.0 / 32}, std::array{Moments{20, 1.001}});
  }
  CHECK(resumed.disagreement({5e-4}));
  CHECK_FALSE(resumed.disagreement({2e-3}));
}

TEST_CASE("only a program that never varies is taken to ignore its seed") {
  const Model model = two_programs();
  CallStatistics book(model);
  const auto repeat = [&](std::size_t variant, double start, double value) {
    for (int i = 0; i < 20; ++i) book.add_call(variant, std::array{start, 0.25}, std::array{value});
  };
  repeat(0, 0, 0);
  repeat(0, 0.25, 1);
  repeat(0, 0, 0.001);
  repeat(0, 0.5, 0.3);
  CHECK_THROWS_AS(repeat(1, 0.5, 0.3), InputError);
}

}  // namespace
}  // namespace dicemill
