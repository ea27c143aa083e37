#pragma once

#include <cmath>
#include <cstdint>

namespace dicemill {

/// Counts trials that chance alone would win as often as lose.
struct SignTest {
  std::uint64_t wins = 0;
  std::uint64_t losses = 0;

  void merge(const SignTest& more) {
    wins += more.wins;
    losses += more.losses;
  }

  /// Six standard deviations, which take at least 37 trials.
  [[nodiscard]] bool is_significant() const {
    const auto won = static_cast<double>(wins);
    const auto lost = static_cast<double>(losses);
    return won - lost > 6 * std::sqrt(won + lost);
  }
};

}  // namespace dicemill
