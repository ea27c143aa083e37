#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/os/files.hpp"

namespace dicemill {

/// Half of this machine's memory, or of the container's.
std::uint64_t default_memory_bound();
/// A tenth of the disk that holds the cache, and at most 10 GiB.
std::uint64_t default_disk_bound();

/// What jobs may do on a worker's machine. Bounds are in bytes; 0 stands for none.
struct Confinement {
  bool sandbox = true;
  /// What executors may read besides the system's programs and their jobs' files.
  std::vector<fs::path> allow_read;
  /// What stays unreadable even under a folder that is allowed.
  std::vector<fs::path> secrets;
  /// For each executor, with all that it starts.
  std::uint64_t memory = default_memory_bound();
  std::uint64_t scratch = default_disk_bound();
  /// For the jobs' files.
  std::uint64_t cache = default_disk_bound();

  /// Where the jobs' files are kept. The owner's local runs use a folder that no sandbox sees.
  [[nodiscard]] fs::path cache_folder() const;
};

/// For the worker of a local run, whose jobs are the user's own.
Confinement own_jobs_confinement();

/// What cannot be enforced on this machine, and how to mend that.
std::optional<std::string> sandbox_problem();

}  // namespace dicemill
