#include "map/collected.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "protocol/codec.hpp"

namespace dicemill {
namespace {

bool asks_for(const std::string& glob, const std::string& name) {
  std::string plain = fs::path(glob).lexically_normal();
  if (plain.ends_with('/')) plain.pop_back();
  return plain == "." ||
         fnmatch(plain.c_str(), name.c_str(), FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0;
}

// Makes the folders on the way, and follows no link.
Descriptor open_folder_of(const fs::path& name) {
  Descriptor folder(open(".", O_PATH | O_CLOEXEC));
  for (const fs::path& part : name.parent_path()) {
    mkdirat(folder.get(), part.c_str(), 0777);
    folder = Descriptor(
        openat(folder.get(), part.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) {
      throw Error("{} is a symbolic link, or no folder that can be written", part.string());
    }
  }
  return folder;
}

void write_new(const fs::path& path, const CollectedFile& file) {
  const Descriptor draft(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.executable ? 0777 : 0666));
  if (!draft) throw_errno("create it");
  try {
    write_all(draft.get(), file.bytes);
  } catch (const Error&) {
    unlink(path.c_str());
    throw;
  }
}

}  // namespace

void save_collected(const CollectedFile& file, const MapLine& line,
                    const std::vector<std::string>& globs, const Log& tell) {
  const auto asks = [&](const auto& glob) { return asks_for(glob_for(glob, line), file.name); };
  if (!wire::is_safe_name(file.name) || std::none_of(globs.begin(), globs.end(), asks)) {
    throw Error("--collect does not ask for it");
  }
  const Descriptor folder = open_folder_of(file.name);
  const fs::path here = fmt::format("/proc/self/fd/{}", folder.get());
  const fs::path place = here / fs::path(file.name).filename();
  const fs::file_status old = fs::symlink_status(place);
  if (fs::is_directory(old)) throw Error("a folder has its name");
  if (fs::is_regular_file(old) && fs::file_size(place) == file.bytes.size() &&
      read_file(place) == file.bytes) {
    return;
  }
  const fs::path draft = here / fmt::format(".dicemill-draft-{}", getpid());
  write_new(draft, file);
  if (fs::exists(old)) {
    std::string suffix;
    for (auto number = line.number;
         suffix.empty() || fs::exists(fs::symlink_status(place.string() + suffix)); ++number) {
      suffix = fmt::format(".~{}~", number);
    }
    fs::rename(place, place.string() + suffix);
    tell(fmt::format("line {0} replaces {1}; the old one is now {1}{2}", line.number, file.name,
                     suffix));
  }
  fs::rename(draft, place);
}

}  // namespace dicemill
