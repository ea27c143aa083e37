#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "common/base/os/files.hpp"

// Measuring the memory and the disk space that processes use. All sizes are in bytes.

namespace dicemill {

/// Each process's memory, swap included. If a quick upper bound already totals no more than
/// `enough`, that is returned instead.
std::map<pid_t, std::uint64_t> memory_used_by(const std::vector<pid_t>& processes,
                                              std::uint64_t enough);

/// Its device and inode.
using FileId = std::pair<dev_t, ino_t>;

/// Takes a path, its status and its size on disk. Returns whether to go on.
using FileVisitor = std::function<bool(const char*, const struct stat&, std::uint64_t)>;

/// Visits each file once, whatever its names, and each folder after what is in it. False if a
/// part cannot be looked into.
bool visit_files(const fs::path& folder, const FileVisitor& visit);

/// The files that these processes have open. Unlinked ones, as from tmpfile(), come with their
/// sizes, and the others with 0.
std::map<FileId, std::uint64_t> files_opened_by(const std::vector<pid_t>& processes);

/// What these, and the children that they have waited for, wrote to files and pipes.
std::uint64_t bytes_written_by(const std::vector<pid_t>& processes);

}  // namespace dicemill
