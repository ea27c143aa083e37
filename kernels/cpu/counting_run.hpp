#pragma once

#include <vector>

#include "base/files.hpp"
#include "kernels/layout.hpp"

namespace dicemill {

/// Counting stops here, after about a tenth of a second.
inline constexpr double most_counted_operations = 1 << 27;

/// The mean operations of a few fixed samples, from a model's counting build. It runs in a child
/// process. A sample that crashes or passes the limit is taken to use up all of the limit.
double count_by_running(const fs::path& code, const fs::path& data, const std::vector<Axis>& axes,
                        const std::vector<double>& parameters);

}  // namespace dicemill
