#include "kernels/compiler/model_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "kernels/compiler/clang.hpp"

namespace dicemill {
namespace {

constexpr std::uintmax_t cache_bytes = 256 << 20;
/// A job may still be shipping what it used this recently.
constexpr auto least_age = std::chrono::hours(24 * 7);
/// Listing a full cache takes as long as compiling a small model, so it is done rarely.
constexpr auto time_between_trims = std::chrono::hours(1);
/// The least room that a file takes on a disk.
constexpr std::uintmax_t disk_block_bytes = 4096;
/// The process that is making a file may have been stopped.
constexpr auto patience_with_maker = std::chrono::seconds(10);

/// Removes the files that have gone unused longest, until the rest fit.
void trim_cache(const fs::path& folder) {
  const auto now = fs::file_time_type::clock::now();
  const fs::path last_trim = folder.string() + ".trimmed";
  std::error_code gone;  // another run may be trimming too
  if (fs::last_write_time(last_trim, gone) > now - time_between_trims) return;
  write_file(last_trim, "");
  remove_leftovers(folder);

  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const auto& entry : fs::directory_iterator(folder, gone)) {
    files.emplace_back(entry.last_write_time(gone), entry.path());
  }
  std::sort(files.rbegin(), files.rend());
  const auto long_ago = now - least_age;
  std::uintmax_t total = 0;
  for (const auto& [used, path] : files) {
    const std::uintmax_t size = fs::file_size(path, gone);
    total += gone ? 0 : std::max(size, disk_block_bytes);
    // Another run may have used it since the listing.
    if (total > cache_bytes && fs::last_write_time(path, gone) < long_ago && !gone) {
      fs::remove(path, gone);
    }
  }
}

/// Reads a file, and marks it as used so that trimming leaves it. Nothing if it is missing.
std::optional<std::string> use_cached(const fs::path& path) {
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) return std::nullopt;
  try {
    return read_file(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Waits while another process or thread makes this key's file. That only saves work: if two ever
/// make it, no harm is done. Each key locks one byte of a single shared file.
Descriptor wait_for_turn_to_make(const std::string& key) {
  const std::string locks = cache_directory("models").string() + ".lock";
  Descriptor turn(open(locks.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const off_t place = std::stol(content_hash(key).substr(0, 7), nullptr, 16);
  struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
  const TimePoint end = Clock::now() + patience_with_maker;
  while (fcntl(turn.get(), F_OFD_SETLK, &byte) != 0 && errno == EAGAIN && Clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return turn;
}

/// Writes those that are missing or damaged.
fs::path unpack_portable_files() {
  const auto files = portable_files();
  std::string all;
  for (const auto& [name, text] : files) all.append(name).append(text);
  fs::path folder = cache_directory("portable") / content_hash(all).substr(0, 16);
  for (const auto& [name, text] : files) {
    const fs::path path = folder / name;
    if (use_cached(path) == text) continue;
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error) throw_unwritten(path, error.value());
    remove_leftovers(path.parent_path());
    write_file(path, text);
  }
  return folder;
}

}  // namespace

const fs::path& portable_folder() {
  static std::mutex unpacking;
  const std::lock_guard lock(unpacking);
  static const fs::path folder = unpack_portable_files();
  // A user may delete the cache between two jobs of one process.
  if (!fs::exists(folder)) unpack_portable_files();
  return folder;
}

std::string cache_key(const std::vector<std::string>& arguments,
                      std::initializer_list<std::string_view> inputs) {
  std::string all = std::to_string(arguments.size());
  // With its length before each part, no two different lists of parts give the same text.
  const auto add = [&](std::string_view part) { all += fmt::format(" {}:{}", part.size(), part); };
  add(clang_identity());
  add(portable_folder().filename().native());
  std::ranges::for_each(arguments, add);
  std::ranges::for_each(inputs, add);
  return content_hash(all) + ".key";
}

std::optional<fs::path> find_cached(const std::string& key) {
  const fs::path folder = cache_directory("models");
  const auto name = use_cached(folder / key);
  const auto bytes = name ? use_cached(folder / *name) : std::nullopt;
  if (!name || !bytes || content_hash(*bytes) != *name) return std::nullopt;
  return folder / *name;
}

fs::path add_to_cache(const std::string& key, std::string_view bytes) {
  fs::path path = cached_bytes(bytes);
  write_file(path.parent_path() / key, path.filename().native());
  return path;
}

fs::path cached_file(const std::string& key, const std::function<std::string()>& make) {
  if (auto path = find_cached(key)) return std::move(*path);
  const Descriptor turn = wait_for_turn_to_make(key);
  if (auto path = find_cached(key)) return std::move(*path);
  return add_to_cache(key, make());
}

fs::path cached_bytes(std::string_view bytes) {
  fs::path path = cache_directory("models") / content_hash(bytes);
  if (use_cached(path) == bytes) return path;
  trim_cache(path.parent_path());
  write_file(path, bytes);
  return path;
}

}  // namespace dicemill
