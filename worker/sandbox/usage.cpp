#include "worker/sandbox/usage.hpp"

#include <fmt/format.h>
#include <fts.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <optional>
#include <set>

namespace dicemill {
namespace {

// The sum of the numbers in some "Name: 12" lines. Nothing if the file has none of them.
std::optional<std::uint64_t> sum_of_lines(pid_t process, std::string_view file,
                                          std::initializer_list<std::string_view> names) {
  std::ifstream lines(fmt::format("/proc/{}/{}", process, file));
  std::optional<std::uint64_t> sum;
  for (std::string line; std::getline(lines, line);) {
    for (const std::string_view name : names) {
      if (line.starts_with(name)) sum = sum.value_or(0) + std::stoull(line.substr(name.size()));
    }
  }
  return sum;
}

// An empty file takes some space too.
std::uint64_t bytes_on_disk(const struct stat& file) {
  return std::max<std::uint64_t>(4096, 512 * static_cast<std::uint64_t>(file.st_blocks));
}

}  // namespace

// Pages of files do not count: the kernel takes them back when the owner needs room.
std::map<pid_t, std::uint64_t> memory_used_by(const std::vector<pid_t>& processes,
                                              std::uint64_t enough) {
  std::map<pid_t, std::uint64_t> used;
  std::uint64_t total = 0;
  for (const pid_t process : processes) {
    total += used[process] =
        1024 * sum_of_lines(process, "status", {"RssAnon:", "RssShmem:", "VmSwap:"}).value_or(0);
  }
  if (total <= enough) return used;
  // The sum above counts a shared page once for each process. This one does not, but is much
  // slower.
  for (auto& [process, bytes] : used) {
    const auto own = sum_of_lines(process, "smaps_rollup", {"Pss_Anon:", "Pss_Shmem:", "SwapPss:"});
    if (own) bytes = 1024 * *own;
  }
  return used;
}

bool visit_files(const fs::path& folder, const FileVisitor& visit) {
  std::string root = folder;
  const std::array<char*, 2> roots = {root.data(), nullptr};
  const std::unique_ptr<FTS, int (*)(FTS*)> walk(
      fts_open(roots.data(), FTS_PHYSICAL | FTS_NOCHDIR, nullptr), fts_close);
  std::set<FileId> linked;
  while (const FTSENT* entry = fts_read(walk.get())) {
    const int kind = entry->fts_info;
    if (kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR) {
      if (entry->fts_errno == EACCES || entry->fts_errno == ENAMETOOLONG) return false;
    } else if (kind != FTS_D) {
      const struct stat& file = *entry->fts_statp;
      const bool is_known =
          kind == FTS_F && file.st_nlink > 1 && !linked.emplace(file.st_dev, file.st_ino).second;
      if (!is_known && !visit(entry->fts_path, file, bytes_on_disk(file))) break;
    }
  }
  return true;
}

std::map<FileId, std::uint64_t> files_opened_by(const std::vector<pid_t>& processes) {
  std::map<FileId, std::uint64_t> files;
  for (const pid_t process : processes) {
    std::error_code gone;
    for (fs::directory_iterator open(fmt::format("/proc/{}/fd", process), gone), end;
         !gone && open != end; open.increment(gone)) {
      struct stat file = {};
      if (stat(open->path().c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
      std::uint64_t& bytes = files[{file.st_dev, file.st_ino}];
      std::error_code closed;
      if (file.st_nlink == 0) {
        bytes = bytes_on_disk(file);
      } else if (fs::read_symlink(open->path(), closed).string().ends_with(" (deleted)")) {
        // Under FUSE, as in some containers, the counts of links and blocks may be stale.
        bytes = static_cast<std::uint64_t>(file.st_size);
      }
    }
  }
  return files;
}

std::uint64_t bytes_written_by(const std::vector<pid_t>& processes) {
  std::uint64_t total = 0;
  for (const pid_t process : processes)
    total += sum_of_lines(process, "io", {"wchar:"}).value_or(0);
  return total;
}

}  // namespace dicemill
