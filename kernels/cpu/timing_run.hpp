#pragma once

#include <optional>
#include <vector>

#include "kernels/runner.hpp"

namespace dicemill {

/// Samples a second, on one thread.
struct PaceRates {
  double without_lanes = 0;
  /// 0 if the model has no lanes, or if they fail where the samples alone do not.
  double with_lanes = 0;
};

/// Times a CPU variant on uniform points for some tenths of a second, in a child process. Nothing
/// if a sample fails, or a few take a second.
std::optional<PaceRates> time_paces(const VariantFiles& files,
                                    const std::vector<double>& parameters);

}  // namespace dicemill
