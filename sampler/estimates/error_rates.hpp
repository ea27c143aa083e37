#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "dicemill/sampler.hpp"
#include "kernels/portable/math.h"

namespace dicemill {

/// Follows how fast each error falls as the samples grow.
class ErrorRates {
 public:
  void add(const Findings& findings) {
    if (!history_.empty() && (findings.samples < history_.back().samples ||
                              findings.outputs.size() != history_.back().outputs.size())) {
      history_.clear();
    }
    if (history_.empty() || findings.samples >= 2 * history_.back().samples) {
      history_.push_back({findings.samples, findings.outputs});
    }
    if (history_.size() > doublings + 1) history_.pop_front();
  }

  /// The power of the samples, from 0.5 for random points to 1 for even ones; 1 while it is not
  /// known.
  [[nodiscard]] double rate(std::size_t output) const {
    if (history_.size() <= doublings) return 1;
    const auto& [first, last] = std::tie(history_.front(), history_.back());
    const double fall =
        first.outputs[output].error.value_or(0) / last.outputs[output].error.value_or(0);
    const double growth = static_cast<double>(last.samples) / static_cast<double>(first.samples);
    return fall > 0 ? std::clamp(dm_log(fall) / dm_log(growth), 0.5, 1.0) : 1;
  }

 private:
  static constexpr std::size_t doublings = 4;
  struct Earlier {
    std::uint64_t samples = 0;
    std::vector<OutputEstimate> outputs;
  };
  std::deque<Earlier> history_;
};

}  // namespace dicemill
