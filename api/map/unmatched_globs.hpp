#pragma once

#include "api/map/map.hpp"
#include "common/base/clock.hpp"

namespace dicemill {

/// Tells of the --collect globs that match nothing: each glob's first few lines, and later a total.
class UnmatchedGlobs {
 public:
  explicit UnmatchedGlobs(const MapOptions& options);

  /// For a line that succeeded, and the files that came with it.
  void check(const MapLine& line, const std::vector<CollectedFile>& files);
  void tell_totals() const;

 private:
  bool matches_here(const std::string& pattern);

  const MapOptions& options_;
  /// For each glob, a count of lines.
  std::vector<std::uint64_t> misses_;
  TimePoint started_ = Clock::now();
  Duration searching_{};
};

}  // namespace dicemill
