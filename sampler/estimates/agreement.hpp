#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "dicemill/sampler.hpp"

namespace dicemill {

/// Notices when an estimate moves further than its earlier error allowed. Such a run has shown that
/// its errors can mislead, and must go on for a good while before one is believed again.
class Agreement {
 public:
  void add(const Findings& findings, std::uint64_t samples_spent);

  /// As of the last findings.
  [[nodiscard]] bool disagrees(std::size_t output) const {
    return output < disagrees_.size() && disagrees_[output];
  }

 private:
  struct Earlier {
    std::uint64_t samples_spent = 0;
    std::vector<OutputEstimate> outputs;
  };
  std::deque<Earlier> history_;
  std::vector<bool> disagrees_;
};

}  // namespace dicemill
