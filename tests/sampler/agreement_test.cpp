#include "sampler/estimates/agreement.hpp"

#include <doctest/doctest.h>

namespace dicemill {

TEST_CASE("an estimate that jumps is doubted until the run has grown well past the jump") {
  Agreement agreement;
  const auto doubts = [&](double mean, double error, std::uint64_t samples) {
    agreement.add({.outputs = {{{mean, error}}, {{5, 0.1}}}, .samples = samples}, samples);
    CHECK_FALSE(agreement.disagrees(1));
    return agreement.disagrees(0);
  };
  CHECK_FALSE(doubts(1.00, 0.01, 1000));
  CHECK_FALSE(doubts(1.03, 0.007, 2000));
  CHECK(doubts(2, 0.005, 4000));
  CHECK(doubts(2, 0.003, 16'000));
  CHECK_FALSE(doubts(2, 0.002, 32'000));
}

}  // namespace dicemill
