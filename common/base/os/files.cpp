#include "common/base/os/files.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "common/base/error.hpp"
#include "common/base/os/descriptor.hpp"

namespace dicemill {
namespace {

/// Empty if the environment names none.
fs::path cache_root() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache != nullptr && *cache != '\0') return fs::absolute(cache) / "dicemill";
  return home == nullptr ? fs::path() : fs::absolute(fs::path(home) / ".cache/dicemill");
}

fs::path temporary_root() {
  std::error_code error;
  fs::path folder = fs::temp_directory_path(error);
  if (!error) return folder;
  throw Error("no folder for temporary files: {}; set TMPDIR to a folder that you may write",
              error.message());
}

bool is_full_disk(int error_number) { return error_number == ENOSPC || error_number == EDQUOT; }

/// The variable that moves this path to another disk, if there is one.
std::string_view variable_behind(const std::string& path) {
  const fs::path cache = cache_root();
  // An executor's environment does not name its worker's cache, which holds its scratch folder.
  if (path.find("/dicemill/scratch/") != std::string::npos) return "XDG_CACHE_HOME";
  if (!cache.empty() && path.starts_with(cache.native())) return "XDG_CACHE_HOME";
  std::error_code none;
  const fs::path temporary = fs::absolute(fs::temp_directory_path(none), none) / temporary_mark;
  return path.starts_with(temporary.native()) ? "TMPDIR" : "";
}

// False, with errno set, if it fails.
bool try_to_write(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (file) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) break;
    bytes.append(buffer.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limit) {
      throw InputError("{} is larger than the limit of {} MiB", path.string(), limit >> 20U);
    }
  }
  const std::string cause = std::generic_category().message(errno);
  throw InputError("cannot read {}: {}", path.string(), cause);
}

void write_all(int descriptor, std::string_view bytes) {
  if (!try_to_write(descriptor, bytes)) throw_errno("write");
}

void throw_unwritten(const fs::path& path, int error_number) {
  const std::string problem = fmt::format("cannot write {}: {}", path.string(),
                                          std::generic_category().message(error_number));
  if (!is_full_disk(error_number)) throw Error("{}", problem);
  const std::string_view variable = variable_behind(path);
  if (variable.empty()) throw Error("{}; make room on that disk", problem);
  throw Error("{}; make room on that disk, or set {} to a folder on another", problem, variable);
}

std::uint64_t free_room(const fs::path& folder) {
  struct statvfs disk = {};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX;
  if (disk.f_files != 0 && disk.f_ffree == 0) return 0;
  // Root may use the blocks that are kept from others.
  return std::uint64_t{geteuid() == 0 ? disk.f_bfree : disk.f_bavail} * disk.f_frsize;
}

AtomicFile::AtomicFile(fs::path place)
    : place_(std::move(place)), file_(make_temporary_file(place_)) {
  if (!file_.lock) throw_unwritten(place_, errno);
}

AtomicFile::~AtomicFile() {
  if (file_.lock) unlink(file_.path.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (!try_to_write(file_.lock.get(), bytes)) throw_unwritten(place_, errno);
}

void AtomicFile::sync() {
  if (fdatasync(file_.lock.get()) != 0 && errno != EINVAL) throw_unwritten(place_, errno);
}

void AtomicFile::move_into_place() {
  // A network's disk may say that it is full only when a file is closed. The lock stays.
  const int copy = fcntl(file_.lock.get(), F_DUPFD_CLOEXEC, 0);
  if ((copy >= 0 && close(copy) != 0) || rename(file_.path.c_str(), place_.c_str()) != 0) {
    throw_unwritten(place_, errno);
  }
  file_.lock = Descriptor();
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile draft(path);
  draft.write(bytes);
  draft.move_into_place();
}

void write_durable_file(const fs::path& path, std::string_view bytes) {
  const fs::path folder = fs::absolute(path).parent_path();
  remove_leftovers(folder);
  AtomicFile draft(path);
  draft.write(bytes);
  draft.sync();
  draft.move_into_place();
  sync_folder(folder);
}

// Some file systems cannot sync one.
void sync_folder(const fs::path& folder) {
  const Descriptor names(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (names) fsync(names.get());
}

fs::path cache_directory(std::string_view name) {
  const fs::path root = cache_root();
  if (root.empty()) throw Error("no folder for the cache: set HOME or XDG_CACHE_HOME");
  std::error_code error;
  fs::create_directories(root / name, error);
  if (!error) fs::permissions(root, fs::perms::owner_all, error);
  if (is_full_disk(error.value())) throw_unwritten(root / name, error.value());
  if (error) {
    throw Error("cannot create the cache {}: {}; set XDG_CACHE_HOME to a folder that you may write",
                root.string(), error.message());
  }
  return root / name;
}

TemporaryDirectory::TemporaryDirectory() : TemporaryDirectory(temporary_root()) {}

TemporaryDirectory::TemporaryDirectory(const fs::path& parent) {
  remove_leftovers(parent);
  folder_ = make_temporary_folder(fs::absolute(parent));
  if (!folder_.lock) throw_unwritten(folder_.path, errno);
}

TemporaryDirectory::~TemporaryDirectory() { remove_tree(folder_.path); }

}  // namespace dicemill
