#include "common/base/os/leftovers.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "common/base/hash.hpp"
#include "common/base/os/process.hpp"

namespace dicemill {
namespace {

constexpr std::size_t host_tag_size = 4;
constexpr std::string_view random_part = "-XXXXXX";
/// Leaves room for our suffix within the 255 bytes that a name may have.
constexpr std::size_t longest_stem = 200;

std::string host_tag() {
  utsname host{};
  uname(&host);
  return content_hash(host.nodename).substr(0, host_tag_size);
}

std::string name_pattern() {
  return fmt::format("{}{}{}", temporary_mark, host_tag(), random_part);
}

/// Empty if this is not the name of a temporary file or folder.
std::string_view host_tag_in(std::string_view name) {
  const std::size_t size = temporary_mark.size() + host_tag_size + random_part.size();
  if (name.size() < size) return {};
  name.remove_prefix(name.size() - size);
  if (!name.starts_with(temporary_mark) || name[size - random_part.size()] != '-') return {};
  return name.substr(temporary_mark.size(), host_tag_size);
}

bool is_still_at(const Descriptor& opened, const fs::path& path) {
  struct stat ours = {};
  struct stat there = {};
  return fstat(opened.get(), &ours) == 0 && lstat(path.c_str(), &there) == 0 &&
         ours.st_ino == there.st_ino;
}

// Between its making and its locking, another process may take it for a leftover. On a disk that
// has no locks nobody will.
bool lock_new(const Temporary& made) {
  if (flock(made.lock.get(), LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK;
  return is_still_at(made.lock, made.path);
}

void remove_if_unlocked(const fs::path& path) {
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0 || status.st_uid != geteuid()) return;
  if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) return;
  const Descriptor entry(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (flock(entry.get(), LOCK_SH | LOCK_NB) == 0 && is_still_at(entry, path)) remove_tree(path);
}

void for_each_entry(const fs::path& folder, const auto& visit) {
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder, unreadable), end; !unreadable && entry != end;
       entry.increment(unreadable)) {
    visit(entry->path());
  }
}

}  // namespace

Temporary make_temporary_file(const fs::path& place) {
  const std::string stem = place.filename().string().substr(0, longest_stem);
  while (true) {
    std::string name = place.parent_path() / (stem + '.' + name_pattern());
    Descriptor file(mkostemp(name.data(), O_CLOEXEC));
    Temporary made{name, std::move(file)};
    if (!made.lock || lock_new(made)) return made;
  }
}

Temporary make_temporary_folder(const fs::path& parent) {
  while (true) {
    std::string name = parent / name_pattern();
    if (mkdtemp(name.data()) == nullptr) return {name, Descriptor()};
    Temporary made{name, Descriptor(open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
    if (made.lock ? lock_new(made) : errno != ENOENT) return made;
  }
}

void remove_leftovers(const fs::path& folder) {
  const std::string ours = host_tag();
  const bool sees_all_locks = is_on_local_disk(folder);
  for_each_entry(folder, [&](const fs::path& path) {
    const std::string_view tag = host_tag_in(path.native());
    if (tag == ours || (sees_all_locks && !tag.empty())) remove_if_unlocked(path);
  });
}

void remove_unlocked(const fs::path& folder) { for_each_entry(folder, remove_if_unlocked); }

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  // A job may leave folders that are read-only, or nested deeper than we can open.
  try {
    run_command({.arguments = {"chmod", "-R", "u+rwx", "--", path}});
    run_command({.arguments = {"rm", "-rf", "--", path}});
  } catch (const Error&) {
    // A later process tries again.
  }
}

bool is_on_local_disk(const fs::path& path) {
  constexpr std::uint32_t zfs_magic = 0x2fc12fc1;
  constexpr std::array<std::uint32_t, 7> local = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,    F2FS_SUPER_MAGIC,
      zfs_magic,        TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
  struct statfs disk = {};
  return statfs(path.c_str(), &disk) == 0 &&
         std::count(local.begin(), local.end(), static_cast<std::uint32_t>(disk.f_type)) > 0;
}

}  // namespace dicemill
