#include "kernels/compiler/model_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/base/hash.hpp"

namespace dicemill {
namespace {

constexpr std::uintmax_t cache_bytes = 256 << 20;
/// A job may still be shipping what it used this recently.
constexpr auto least_age = std::chrono::hours(24 * 7);
/// The process that is making a file may have been stopped.
constexpr auto patience_with_maker = std::chrono::seconds(10);

/// Removes the files that have gone unused longest, until the rest fit.
void trim_cache(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code gone;  // another run may be trimming too
  for (const auto& entry : fs::directory_iterator(folder, gone)) {
    files.emplace_back(entry.last_write_time(gone), entry.path());
  }
  std::sort(files.rbegin(), files.rend());
  const auto long_ago = fs::file_time_type::clock::now() - least_age;
  std::uintmax_t total = 0;
  for (const auto& [used, path] : files) {
    const std::uintmax_t size = fs::file_size(path, gone);
    total += gone ? 0 : size;
    // Another run may have used it since the listing.
    if (total > cache_bytes && fs::last_write_time(path, gone) < long_ago && !gone) {
      fs::remove(path, gone);
    }
  }
}

/// Marks the file as used, so that it stays. False if it is missing.
bool use_cached(const fs::path& path) { return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0; }

/// Waits while another process or thread makes this file, which only saves work: if two ever make
/// it, no harm is done. Each name has a byte of the lock file, so that file stays the only one.
Descriptor wait_for_turn_to_make(const fs::path& path) {
  const std::string locks = path.parent_path().string() + ".lock";
  Descriptor turn(open(locks.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const off_t place = std::stol(content_hash(path.filename().native()).substr(0, 7), nullptr, 16);
  struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
  const TimePoint end = Clock::now() + patience_with_maker;
  while (fcntl(turn.get(), F_OFD_SETLK, &byte) != 0 && errno == EAGAIN && Clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return turn;
}

bool has_text(const fs::path& path, std::string_view text) {
  try {
    return read_file(path) == text;
  } catch (const InputError&) {
    return false;
  }
}

// Comparing them costs less than making each one outlast a power cut.
fs::path unpack_portable_files() {
  const auto files = portable_files();
  std::string all;
  for (const auto& [name, text] : files) all.append(name).append(text);
  fs::path folder = cache_directory("portable") / content_hash(all).substr(0, 16);
  for (const auto& [name, text] : files) {
    const fs::path path = folder / name;
    if (has_text(path, text)) continue;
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
  static const fs::path folder = unpack_portable_files();
  return folder;
}

fs::path cached_file(const std::string& name, const std::function<std::string()>& make) {
  fs::path path = cache_directory("models") / name;
  if (use_cached(path)) return path;
  const Descriptor turn = wait_for_turn_to_make(path);
  if (use_cached(path)) return path;
  trim_cache(path.parent_path());
  write_durable_file(path, make());
  return path;
}

fs::path cached_bytes(std::string_view bytes) {
  return cached_file(content_hash(bytes), [&] { return std::string(bytes); });
}

}  // namespace dicemill
