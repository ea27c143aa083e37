#pragma once

#include <vector>

#include "common/base/os/files.hpp"
#include "kernels/layout.hpp"

namespace dicemill {

/// Counting stops here, after about a tenth of a second.
inline constexpr double most_counted_operations = 1 << 27;

/// Means over samples.
struct Counts {
  double operations = 0;
  /// The share in which some result was too small for a double.
  double underflows = 0;
};

/// Of a few fixed samples, from a model's counting build. It runs in a child
/// process. A sample that crashes or passes the limit is taken to use up all of the limit.
Counts count_by_running(const fs::path& code, const fs::path& data, const Model& model,
                        const std::vector<double>& parameters);

}  // namespace dicemill
