#pragma once

#include <map>
#include <tuple>

#include "common/base/os/files.hpp"
#include "programs/map_format.hpp"

namespace dicemill {

/// Takes from a copy's folder the files that a command has written there.
class Collector {
 public:
  /// What the folder holds now was shipped, and is taken only once it has changed.
  explicit Collector(const fs::path& folder);

  /// Moves the files that match, and those in folders that do, into `files`. Throws an Error if
  /// they take more than `room`, which it lessens, or lie outside the folder.
  void take(const std::string& glob, std::size_t& room, std::vector<CollectedFile>& files);

 private:
  using Stamp = std::tuple<std::uint64_t, std::int64_t, std::int64_t>;

  static Stamp stamp_of(const fs::path& path);
  [[nodiscard]] std::vector<fs::path> matches(const std::string& glob) const;

  fs::path folder_;
  std::map<fs::path, Stamp> shipped_;
};

}  // namespace dicemill
