#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/sampler.hpp"

namespace dicemill {

struct Progress {
  const std::vector<std::string>& names;
  /// As of the last whole round; empty before the first.
  const std::vector<OutputEstimate>& outputs;
  /// Of this point, with those of the round under way.
  std::uint64_t samples = 0;
  /// Since the job was started or resumed.
  double seconds = 0;
  /// Where the point may end, if it is not stopped by the clock first.
  double expected_samples = 0;
  std::optional<double> time_limit;
  std::size_t point = 0;
  std::size_t points = 1;
  /// The rounds come from the run file.
  bool is_replaying = false;
  /// The point has ended, and waits for the last audits.
  bool is_auditing = false;
};

/// Unwinds a sampler. It is no std::exception, so that a sampler's own handlers let it pass.
struct RunOver {};

/// Called often while a round is under way, with how many of its items are in. Throws RunOver to
/// give the round up.
using Poll = std::function<void(std::uint64_t delivered)>;

}  // namespace dicemill
