#include "worker/files/file_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

// A worker may be stopped while it holds the lock, and the others must still send their heartbeats.
constexpr auto longest_wait_for_lock = std::chrono::milliseconds(500);
// For the list of held files, and the blocks that files fill only in part.
constexpr std::uint64_t spare_room = 64U << 10U;

// An empty file takes some space too, and a huge size that a job claims must not overflow a sum.
std::uint64_t room_for(std::uint64_t size) {
  return std::clamp<std::uint64_t>(size, 4096, std::uint64_t{1} << 44U);
}

std::string hash_in(const std::string& name) { return name.substr(0, name.find('.')); }

}  // namespace

FileCache::FileCache(fs::path folder, std::uint64_t bound)
    : folder_(std::move(folder)), lists_(folder_.string() + ".held"), bound_(bound) {}

Descriptor FileCache::lock_folder() const {
  for (const fs::path& folder : {folder_, lists_}) {
    std::error_code error;
    fs::create_directories(folder, error);  // its owner may clear a cache at any time
    if (error) throw_unwritten(folder, error.value());
  }
  Descriptor turn(open(lists_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!turn) throw_errno("open " + lists_.string());
  const TimePoint end = Clock::now() + longest_wait_for_lock;
  while (flock(turn.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (Clock::now() > end) return Descriptor();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return turn;
}

std::set<std::string> FileCache::held_by_any() const {
  std::set<std::string> hashes;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(lists_, gone)) {
    std::ifstream lines(entry.path());
    for (std::string hash; lines >> hash;) hashes.insert(hash);
  }
  return hashes;
}

bool FileCache::hold(wire::JobId job, const std::vector<wire::FileRef>& files) {
  Holding holding;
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
  const Descriptor turn = lock_folder();
  if (!turn) return false;
  remove_unlocked(lists_);  // those of workers that died
  std::uint64_t missing = 0;
  std::string hashes;
  for (const auto& [hash, size] : holding.files) {
    hashes += hash + '\n';
    if (utimensat(AT_FDCWD, (folder_ / hash).c_str(), nullptr, 0) != 0) missing += size;
  }
  if (!make_room(holding.files, missing)) return false;
  holding.list = std::make_unique<AtomicFile>(lists_ / "list");
  holding.list->write(hashes);
  holdings_.emplace(job, std::move(holding));
  return true;
}

bool FileCache::make_room(Sizes wanted, std::uint64_t missing) const {
  const std::uint64_t needed = missing + spare_room;
  if (missing == 0 && free_room(folder_) >= needed) return true;
  const std::uint64_t bound = bound_ == 0 || missing == 0 ? UINT64_MAX : bound_;
  for (const auto& [job, ours] : holdings_) wanted.insert(ours.files.begin(), ours.files.end());
  std::uint64_t total = 0;
  for (const auto& [hash, size] : wanted) total += size;
  if (total > bound) return false;

  remove_leftovers(folder_);
  const std::set<std::string> held = held_by_any();
  std::multimap<fs::file_time_type, std::pair<fs::path, std::uint64_t>> unheld;
  std::uint64_t removable = 0;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder_, gone)) {
    const std::string hash = hash_in(entry.path().filename());
    const std::uint64_t size = room_for(entry.file_size(gone));
    if (gone || wanted.contains(hash)) continue;
    total += size;
    if (held.contains(hash)) continue;
    unheld.emplace(entry.last_write_time(gone), std::pair(entry.path(), size));
    removable += size;
  }
  // If evicting files would not free enough of the disk, they stay, and the failing write reports
  // it.
  std::uint64_t lacking = needed - std::min(needed, free_room(folder_));
  if (lacking > removable + spare_room) lacking = 0;
  for (const auto& [used, file] : unheld) {
    if (total <= bound && lacking == 0) break;
    const auto& [path, size] = file;
    fs::remove(path, gone);
    total -= size;
    lacking -= std::min(lacking, size);
  }
  return total <= bound;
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
