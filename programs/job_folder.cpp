#include "programs/job_folder.hpp"

namespace dicemill {
namespace {

// Larger data is linked to. Programs and scripts look for their neighbours beside their real path.
constexpr std::uintmax_t largest_copied = 16U << 20U;

}  // namespace

JobFolder::JobFolder(const std::map<std::string, ShippedFile>& files) {
  const fs::path first = root_.path() / "shipped";
  fs::create_directory(first);
  for (const auto& [name, file] : files) {
    if (!name.starts_with(shipped_prefix)) continue;
    const fs::path place = first / name.substr(shipped_prefix.size());
    fs::create_directories(place.parent_path());
    if (place.filename() == empty_folder_mark) continue;
    if (!file.executable && fs::file_size(file.path) > largest_copied) {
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
  fs::copy(root_.path() / "shipped", copy,
           fs::copy_options::recursive | fs::copy_options::copy_symlinks |
               fs::copy_options::create_hard_links);
  return copy;
}

}  // namespace dicemill
