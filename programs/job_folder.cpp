#include "programs/job_folder.hpp"

#include <fcntl.h>

#include "base/descriptor.hpp"

namespace dicemill {
namespace {

// Larger data is linked to. Programs and scripts look for their neighbours beside their real path.
constexpr std::uintmax_t largest_copied = 16U << 20U;

// Outside the sandbox, a program could change the cache through a link.
bool is_beyond_change(const fs::path& path) {
  return !Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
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
    if (!file.executable && fs::file_size(file.path) > largest_copied &&
        is_beyond_change(file.path)) {
      fs::create_symlink(file.path, place);
      continue;
    }
    fs::copy_file(file.path, place);
    fs::permissions(place, file.executable ? fs::perms::owner_read | fs::perms::owner_exec
                                           : fs::perms::owner_read);
  }
}

fs::path JobFolder::make_copy(unsigned number) const {
  fs::path copy = root_.path() / std::to_string(number);
  const fs::path first = root_.path() / "shipped";
  fs::create_directory(copy);
  for (const auto& entry : fs::recursive_directory_iterator(first)) {
    const fs::path place = copy / entry.path().lexically_relative(first);
    if (entry.is_directory()) {
      fs::create_directory(place);
    } else if (link(entry.path().c_str(), place.c_str()) != 0) {
      fs::create_symlink(entry, place);  // before Linux 5.19, Landlock forbids the other kind
    }
  }
  return copy;
}

}  // namespace dicemill
