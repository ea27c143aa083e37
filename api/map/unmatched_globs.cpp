#include "api/map/unmatched_globs.hpp"

#include <glob.h>

#include <algorithm>

#include "api/map/collected.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t misses_told = 3;

}  // namespace

UnmatchedGlobs::UnmatchedGlobs(const MapOptions& options)
    : options_(options), misses_(options.command.raw_globs().size()) {}

void UnmatchedGlobs::check(const MapLine& line, const std::vector<CollectedFile>& files) {
  const auto matches = [&](const std::string& glob) {
    if (!options_.is_on_farm) return matches_here(glob);
    return std::any_of(files.begin(), files.end(),
                       [&](const CollectedFile& file) { return glob_asks_for(glob, file.name); });
  };
  for (std::size_t index = 0; index < misses_.size(); ++index) {
    const auto globs = options_.command.globs(line, index);
    const auto missed = std::find_if_not(globs.begin(), globs.end(), matches);
    if (missed == globs.end() || ++misses_[index] > misses_told) continue;
    options_.tell(fmt::format("line {}: --collect '{}' matches no file that the command wrote",
                              line.number, *missed));
  }
}

void UnmatchedGlobs::tell_totals() const {
  for (std::size_t index = 0; index < misses_.size(); ++index) {
    if (misses_[index] <= misses_told) continue;
    options_.tell(fmt::format("--collect '{}' matched no file for {} lines",
                              options_.command.raw_globs()[index], misses_[index]));
  }
}

bool UnmatchedGlobs::matches_here(const std::string& pattern) {
  // A wildcard reads the whole folder, which may grow with each line. That must not set the pace.
  const TimePoint start = Clock::now();
  if (searching_ > std::chrono::seconds(1) + (start - started_) / 20) return true;
  glob_t found{};
  const bool matches = glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0;
  globfree(&found);
  searching_ += Clock::now() - start;
  return matches;
}

}  // namespace dicemill
