#include "worker/file_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/units.hpp"

namespace dicemill {
namespace {

// An empty file uses up something too, and a size that a job only claims must not overflow a sum.
std::uint64_t room_for(std::uint64_t size) {
  return std::clamp<std::uint64_t>(size, 4096, std::uint64_t{1} << 44U);
}

// Each cached file, with the drafts that bear its name, has one byte in a file of locks. So a job
// needs one descriptor for any number of files, and a worker's death frees them.
bool lock_name(const Descriptor& locks, std::string_view name, short type, int command) {
  struct flock byte = {.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
  const std::string_view digits = name.substr(0, 15);
  std::from_chars(digits.begin(), digits.end(), byte.l_start, 16);
  return TEMP_FAILURE_RETRY(fcntl(locks.get(), command, &byte)) == 0;
}

}  // namespace

FileCache::FileCache(fs::path folder, std::uint64_t bound)
    : folder_(std::move(folder)), bound_(bound) {}

Descriptor FileCache::open_locks() const {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);  // its owner may clear a cache at any time
  const std::string path = folder_.string() + ".locks";
  Descriptor locks(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!locks) throw_errno("open " + path);
  return locks;
}

bool FileCache::hold(wire::JobId job, const std::vector<wire::FileRef>& files) {
  Holding holding{open_locks()};
  std::uint64_t total = 0;
  for (const auto& file : files) {
    if (holding.files.emplace(file.hash, room_for(file.size)).second) total += room_for(file.size);
  }
  if (bound_ != 0 && total > bound_) {
    throw Error(
        "the job's files take {}, more than this worker's limit of {}; `dicemill worker --cache "
        "SIZE` sets that",
        size_text(total), size_text(bound_));
  }
  bool all_here = true;
  for (const auto& [hash, size] : holding.files) {
    lock_name(holding.locks, hash, F_RDLCK, F_OFD_SETLKW);
    all_here = utimensat(AT_FDCWD, (folder_ / hash).c_str(), nullptr, 0) == 0 && all_here;
  }
  if (bound_ != 0 && !all_here && !make_room(holding.files)) return false;
  holdings_.emplace(job, std::move(holding));
  return true;
}

bool FileCache::make_room(Sizes wanted) const {
  for (const auto& [job, held] : holdings_) wanted.insert(held.files.begin(), held.files.end());
  std::uint64_t total = 0;
  for (const auto& [hash, size] : wanted) total += size;
  if (total > bound_) return false;

  std::multimap<fs::file_time_type, std::pair<std::string, std::uint64_t>> others;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder_, gone)) {
    const std::string name = entry.path().filename();
    const std::uint64_t size = room_for(entry.file_size(gone));
    if (gone || wanted.contains(name.substr(0, name.find('.')))) continue;
    others.emplace(entry.last_write_time(gone), std::pair(name, size));
    total += size;
  }
  const Descriptor locks = open_locks();
  for (const auto& [used, file] : others) {
    if (total <= bound_) break;
    if (!lock_name(locks, file.first, F_WRLCK, F_OFD_SETLK)) continue;
    fs::remove(folder_ / file.first, gone);
    total -= file.second;
    lock_name(locks, file.first, F_UNLCK, F_OFD_SETLK);
  }
  return total <= bound_;
}

void FileCache::release(wire::JobId job) {
  while (const auto held = holdings_.extract(job)) {
    for (const auto& [hash, size] : held.mapped().files) {
      utimensat(AT_FDCWD, (folder_ / hash).c_str(), nullptr, 0);
    }
  }
}

void FileCache::release_all() {
  while (!holdings_.empty()) release(holdings_.begin()->first);
}

}  // namespace dicemill
