#include "programs/process/job_folder.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <charconv>

#include "common/base/error.hpp"
#include "common/base/os/descriptor.hpp"

namespace dicemill {
namespace {

// Tools such as gzip refuse a file that has other names, so small data is copied for each core.
constexpr std::uintmax_t largest_copied = 16U << 20U;

// A program that one thread has just written may be busy when another starts it.
bool is_shared(const fs::directory_entry& file) {
  return file.file_size() > largest_copied ||
         (file.status().permissions() & fs::perms::owner_exec) != fs::perms::none;
}

// In steps, since the executors of other jobs have our priority, and cannot take the core from us.
void copy_politely(const fs::path& from, const fs::path& to, mode_t mode) {
  constexpr std::size_t step = 256U << 10U;
  const Descriptor source(open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) throw_errno("read " + from.string());
  const Descriptor copy(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!copy) throw_errno("create " + to.string());
  while (const ssize_t count =
             TEMP_FAILURE_RETRY(sendfile(copy.get(), source.get(), nullptr, step))) {
    if (count < 0) throw_errno("write " + to.string());
    if (count == step) sched_yield();
  }
}

}  // namespace

JobFolder::JobFolder(const std::map<std::string, ShippedFile>& files) {
  const fs::path first = root_.path() / "shipped";
  fs::create_directory(first);
  for (const auto& [name, file] : files) {
    if (!name.starts_with(shipped_prefix)) continue;
    const fs::path place = first / name.substr(shipped_prefix.size());
    fs::create_directories(place.parent_path());
    if (place.filename() == empty_folder_mark) continue;
    if (name.starts_with(runtime_prefix) && !file.executable) {
      fs::create_symlink(fs::absolute(file.path), place);
      continue;
    }
    // No symbolic link to the cache: tar, for one, would silently take the link for the data.
    copy_politely(file.path, place, file.executable ? S_IRUSR | S_IXUSR : S_IRUSR);
  }
}

fs::path JobFolder::make_copy(unsigned number) const {
  fs::path copy = root_.path() / std::to_string(number);
  const fs::path first = root_.path() / "shipped";
  fs::create_directory(copy);
  for (const auto& entry : fs::recursive_directory_iterator(first)) {
    const fs::path place = copy / entry.path().lexically_relative(first);
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, place);
    } else if (entry.is_directory()) {
      fs::create_directory(place);
    } else if (!is_shared(entry) || link(entry.path().c_str(), place.c_str()) != 0) {
      fs::copy_file(entry, place);  // before Linux 5.19, Landlock forbids links between folders
    }
  }
  return copy;
}

JobFolder::Place JobFolder::locate(const fs::path& root, const fs::path& path) {
  const fs::path inside = path.lexically_relative(root);
  if (inside.empty()) return {};
  const std::string top = *inside.begin();
  unsigned copy = 0;
  if (std::from_chars(top.data(), top.data() + top.size(), copy).ec != std::errc()) {
    // The root itself, what is beside the copies' folders, and the folders above it.
    return {.is_ours = top != ".." || inside.filename() == ".."};
  }
  std::error_code missing;
  return {copy, fs::exists(root / "shipped" / inside.lexically_relative(top), missing)};
}

}  // namespace dicemill
