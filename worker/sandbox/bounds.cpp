#include "worker/sandbox/bounds.hpp"

#include <fmt/format.h>
#include <fts.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <map>
#include <memory>

#include "base/units.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_processes = 2048;

// The sum of some "Name: 12 kB" lines, in bytes. Nothing if the file has none of them.
std::optional<std::uint64_t> sum_of_lines(pid_t process, std::string_view file,
                                          std::initializer_list<std::string_view> names) {
  std::ifstream lines(fmt::format("/proc/{}/{}", process, file));
  std::optional<std::uint64_t> sum;
  for (std::string line; std::getline(lines, line);) {
    for (const std::string_view name : names) {
      if (!line.starts_with(name)) continue;
      sum = sum.value_or(0) + 1024 * std::stoull(line.substr(name.size()));
    }
  }
  return sum;
}

// Pages of files do not count: the kernel takes them back when the owner needs room.
bool uses_more_memory(const std::vector<pid_t>& processes, std::uint64_t bound) {
  std::map<pid_t, std::uint64_t> resident;
  std::uint64_t total = 0;
  for (const pid_t process : processes) {
    total += resident[process] =
        sum_of_lines(process, "status", {"RssAnon:", "RssShmem:", "VmSwap:"}).value_or(0);
  }
  if (total <= bound) return false;
  // That counted a shared page once for each process. This does not, and is much slower.
  total = 0;
  for (const auto& [process, bytes] : resident) {
    total += sum_of_lines(process, "smaps_rollup", {"Pss_Anon:", "Pss_Shmem:", "SwapPss:"})
                 .value_or(bytes);
  }
  return total > bound;
}

// An empty file uses up something too.
std::uint64_t bytes_on_disk(const struct stat& file) {
  return std::max<std::uint64_t>(4096, 512 * static_cast<std::uint64_t>(file.st_blocks));
}

// Nothing if a part of it cannot be looked into.
std::optional<std::uint64_t> bytes_under(const fs::path& folder, std::uint64_t enough) {
  std::string root = folder;
  const std::array<char*, 2> roots = {root.data(), nullptr};
  const std::unique_ptr<FTS, int (*)(FTS*)> walk(
      fts_open(roots.data(), FTS_PHYSICAL | FTS_NOCHDIR, nullptr), fts_close);
  std::uint64_t total = 0;
  while (const FTSENT* entry = total <= enough ? fts_read(walk.get()) : nullptr) {
    const int kind = entry->fts_info;
    if (kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR) {
      if (entry->fts_errno == EACCES || entry->fts_errno == ENAMETOOLONG) return std::nullopt;
    } else if (kind != FTS_DP) {
      total += bytes_on_disk(*entry->fts_statp);
    }
  }
  return total;
}

// What tmpfile() makes, for one.
std::uint64_t bytes_in_nameless_files(const std::vector<pid_t>& processes) {
  std::map<std::pair<dev_t, ino_t>, std::uint64_t> files;
  for (const pid_t process : processes) {
    std::error_code gone;
    for (fs::directory_iterator open(fmt::format("/proc/{}/fd", process), gone), end;
         !gone && open != end; open.increment(gone)) {
      struct stat file = {};
      if (stat(open->path().c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
      std::error_code closed;
      if (file.st_nlink == 0) {
        files[{file.st_dev, file.st_ino}] = bytes_on_disk(file);
      } else if (fs::read_symlink(open->path(), closed).string().ends_with(" (deleted)")) {
        // Under FUSE, as in some containers, its links and blocks are those of long ago.
        files[{file.st_dev, file.st_ino}] = static_cast<std::uint64_t>(file.st_size);
      }
    }
  }
  std::uint64_t total = 0;
  for (const auto& [identity, bytes] : files) total += bytes;
  return total;
}

}  // namespace

std::optional<std::string> passed_bound(const ExecutorSetup& setup,
                                        const std::vector<pid_t>& processes,
                                        const fs::path& scratch) {
  if (setup.memory != 0 && processes.size() > most_processes) {
    return fmt::format("it ran more than the limit of {} processes at once", most_processes);
  }
  if (setup.memory != 0 && uses_more_memory(processes, setup.memory)) {
    return fmt::format(
        "it used more than this worker's limit of {} of memory; `dicemill worker --memory SIZE` "
        "sets that",
        size_text(setup.memory));
  }
  if (setup.scratch == 0) return std::nullopt;
  const auto named = bytes_under(scratch, setup.scratch);
  if (!named) return "it made a folder that its worker cannot look into, and so cannot measure";
  if (*named + bytes_in_nameless_files(processes) <= setup.scratch) return std::nullopt;
  return fmt::format(
      "it wrote more than this worker's limit of {} of scratch files; `dicemill worker --scratch "
      "SIZE` sets that",
      size_text(setup.scratch));
}

}  // namespace dicemill
