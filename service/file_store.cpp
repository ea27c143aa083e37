#include "service/file_store.hpp"

#include <algorithm>

#include "common/base/hash.hpp"
#include "service/stored_forms.hpp"

namespace dicemill {

FileStore::FileStore(fs::path folder) : folder_(std::move(folder)) {
  fs::create_directory(folder_);
  remove_leftovers(folder_);
  for (const auto& file : fs::directory_iterator(folder_)) {
    if (!file.is_regular_file()) continue;
    const Entry entry{.bytes = room_for(file.file_size()), .released = Clock::now()};
    entries_[file.path().filename()] = entry;
    bytes_ += entry.bytes;
  }
}

void FileStore::hold(const wire::FileRef& file) {
  const auto [found, is_new] = entries_.try_emplace(file.hash, Entry{room_for(file.size)});
  Entry& entry = found->second;
  if (is_new) bytes_ += entry.bytes;
  if (entry.holds++ == 0) held_bytes_ += entry.bytes;
}

void FileStore::release(const wire::FileRef& file) {
  Entry& entry = entries_.at(file.hash);
  if (--entry.holds > 0) return;
  held_bytes_ -= entry.bytes;
  entry.released = Clock::now();
  if (std::error_code missing; !fs::exists(folder_ / file.hash, missing)) {
    bytes_ -= entry.bytes;
    entries_.erase(file.hash);
  }
}

wire::FileRef FileStore::add_list(const std::vector<wire::FileRef>& files) {
  const std::string bytes = stored_bytes(files);
  wire::FileRef list{"list", content_hash(bytes), bytes.size()};
  if (!fs::exists(folder_ / list.hash)) write_durable_file(folder_ / list.hash, bytes);
  return list;
}

void FileStore::hold_list(const wire::FileRef& list) {
  if (!lists_.contains(list.hash)) {
    std::vector<wire::FileRef> files = read_file_list(folder_ / list.hash);
    files.push_back(list);
    for (const wire::FileRef& file : files) hold(file);
    lists_[list.hash].files = std::move(files);
  }
  ++lists_[list.hash].holds;
}

void FileStore::release_list(const wire::FileRef& list) {
  if (--lists_.at(list.hash).holds > 0) return;
  for (const wire::FileRef& file : lists_.at(list.hash).files) release(file);
  lists_.erase(list.hash);
}

void FileStore::trim(std::uint64_t most_bytes) {
  std::vector<std::pair<TimePoint, std::string>> unused;
  for (const auto& [hash, entry] : entries_) {
    if (entry.holds == 0) unused.emplace_back(entry.released, hash);
  }
  std::sort(unused.begin(), unused.end());
  for (const auto& [released, hash] : unused) {
    if (bytes_ <= most_bytes && Clock::now() - released < std::chrono::days(1)) return;
    remove_tree(folder_ / hash);
    bytes_ -= entries_.extract(hash).mapped().bytes;
  }
}

std::vector<wire::FileRef> read_file_list(const fs::path& path) {
  return read_stored<std::vector<wire::FileRef>>(path);
}

}  // namespace dicemill
