#include "sampler/estimates/stopping.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

OutputEstimate output(double mean, double error) { return {{mean, error}}; }
const OutputEstimate always_zero{.was_always_zero = true};

}  // namespace

TEST_CASE("with no goal a run aims at a thousandth, within 1e10 samples") {
  const StoppingRule rule({});
  CHECK(rule.budget() == 10'000'000'000);
  CHECK(rule.judge({output(-2, 0.002)}, 1000) == Status::converged);
  CHECK_FALSE(rule.judge({output(-2, 0.002), output(1, 0.002)}, 1000));
}

TEST_CASE("a budget or a time limit alone sets no target") {
  CHECK_FALSE(StoppingRule({.samples = 100}).has_target());
  CHECK_FALSE(StoppingRule({.time_limit_seconds = 1}).has_target());
  CHECK(StoppingRule({.time_limit_seconds = 1}).budget() > 10'000'000'000);
}

TEST_CASE("either target will do") {
  const StoppingRule rule({.rel_error = 1e-3, .abs_error = 0.1});
  CHECK(rule.judge({output(0, 0.1), output(1000, 0.9)}, 1000) == Status::converged);
  CHECK_FALSE(rule.judge({output(0, 0.11)}, 1000));
}

TEST_CASE("thin evidence ends no run") {
  const StoppingRule rule({.rel_error = 1e-3});
  CHECK_FALSE(rule.judge({output(1, 1e-9)}, 32));
  CHECK_FALSE(rule.judge({output(1, 0)}, 1000));  // it may fail once in 300
  CHECK(rule.judge({output(1, 0)}, 4000) == Status::converged);
  CHECK_FALSE(rule.judge({{{1, 5e-4}, false, true}}, 100'000));
  CHECK_FALSE(rule.judge({always_zero}, 1'000'000'000));
  CHECK(rule.judge({always_zero, output(1, 1e-4)}, 1000) == Status::inconclusive);
}

}  // namespace dicemill
