#include "worker/file_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "base/error.hpp"
#include "base/units.hpp"

namespace dicemill {
namespace {

// An empty file uses up something too, and a size that a job only claims must not overflow a sum.
std::uint64_t room_for(std::uint64_t size) {
  return std::clamp<std::uint64_t>(size, 4096, std::uint64_t{1} << 44U);
}

}  // namespace

FileCache::FileCache(fs::path folder, std::uint64_t bound)
    : folder_(std::move(folder)), lists_(folder_.string() + ".held"), bound_(bound) {}

Descriptor FileCache::take_turn() const {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);  // its owner may clear a cache at any time
  fs::create_directory(lists_, ignored);
  Descriptor turn(open(lists_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!turn) throw_errno("open " + lists_.string());
  TEMP_FAILURE_RETRY(flock(turn.get(), LOCK_EX));
  return turn;
}

std::set<std::string> FileCache::held_by_any() const {
  std::set<std::string> hashes;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(lists_, gone)) {
    const Descriptor list(open(entry.path().c_str(), O_RDONLY | O_CLOEXEC));
    if (flock(list.get(), LOCK_SH | LOCK_NB) == 0) fs::remove(entry, gone);  // its worker died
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
  const Descriptor turn = take_turn();
  bool all_here = true;
  std::string hashes;
  for (const auto& [hash, size] : holding.files) {
    hashes += hash + '\n';
    all_here = utimensat(AT_FDCWD, (folder_ / hash).c_str(), nullptr, 0) == 0 && all_here;
  }
  if (bound_ != 0 && !all_here && !make_room(holding.files)) return false;
  std::string list = lists_ / "XXXXXX";
  holding.lock = Descriptor(mkostemp(list.data(), O_CLOEXEC));
  if (!holding.lock) throw_errno("create " + list);
  holding.list = list;
  flock(holding.lock.get(), LOCK_EX);
  write_all(holding.lock.get(), hashes);
  holdings_.emplace(job, std::move(holding));
  return true;
}

bool FileCache::make_room(Sizes wanted) const {
  for (const auto& [job, ours] : holdings_) wanted.insert(ours.files.begin(), ours.files.end());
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
  const std::set<std::string> held = held_by_any();
  for (const auto& [used, file] : others) {
    if (total <= bound_) break;
    if (held.contains(file.first.substr(0, file.first.find('.')))) continue;
    fs::remove(folder_ / file.first, gone);
    total -= file.second;
  }
  return total <= bound_;
}

void FileCache::release(wire::JobId job) {
  while (const auto held = holdings_.extract(job)) {
    unlink(held.mapped().list.c_str());
    for (const auto& [hash, size] : held.mapped().files) {
      utimensat(AT_FDCWD, (folder_ / hash).c_str(), nullptr, 0);
    }
  }
}

void FileCache::release_all() {
  while (!holdings_.empty()) release(holdings_.begin()->first);
}

}  // namespace dicemill
