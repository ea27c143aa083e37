#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dicemill/round.hpp"

namespace dicemill::regions {

/// What a round does in one box: a few independent replicates. Each is two calls, on the lower and
/// the upper half along its own probe axis.
struct Visit {
  std::size_t box = 0;
  double volume = 1;
  std::uint64_t samples_per_call = 1;
  /// For each replicate; there are at least two.
  std::vector<std::size_t> probes;

  [[nodiscard]] std::size_t replicates() const { return probes.size(); }
  [[nodiscard]] std::size_t calls() const { return 2 * probes.size(); }
  [[nodiscard]] std::uint64_t samples() const { return calls() * samples_per_call; }
};

/// What a visit saw of one output.
struct Reading {
  Reading(const Visit& visit, std::span<const StrandResult> calls, std::size_t output) {
    const Quad length = 2 * visit.samples_per_call;
    for (std::size_t call = 0; call < calls.size(); call += 2) {
      const Quad lower = calls[call].sums[output];
      const Quad upper = calls[call + 1].sums[output];
      mean += residuals.emplace_back((lower + upper) / length);
      steps.push_back((upper - lower) / length);
      is_zero = is_zero && lower == 0 && upper == 0;
    }
    mean /= visit.replicates();
    for (Quad& residual : residuals) residual -= mean;
  }

  Quad mean = 0;
  /// For each replicate, its distance from the mean, and half the difference of its halves' means.
  std::vector<Quad> residuals;
  std::vector<Quad> steps;
  bool is_zero = true;
};

/// The square root of what may lie beyond a double's range.
inline double root_of(Quad square) {
  if (square <= 0) return 0;
  if (square > 0x1p900) return root_of(square * 0x1p-900) * 0x1p450;
  if (square < 0x1p-900) return root_of(square * 0x1p900) * 0x1p-450;
  return std::sqrt(static_cast<double>(square));
}

}  // namespace dicemill::regions
