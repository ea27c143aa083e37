#pragma once

#include <vector>

#include "dicemill/model.hpp"
#include "kernels/compiler/analysis/syntax_tree.hpp"

namespace dicemill {

/// The fewest and the most operations that a sample may take.
struct WorkBounds {
  double least = 0;
  /// Infinite unless constants and parameters plainly limit every loop and call.
  double most = 0;
};

/// What the syntax tree tells, without running the model.
WorkBounds bound_work(const std::vector<Node>& declarations, const Model& model,
                      const std::vector<double>& parameters);

}  // namespace dicemill
