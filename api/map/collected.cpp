#include "api/map/collected.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/codec.hpp"

namespace dicemill {
namespace {

void throw_if_disk_failed(int error) {
  if (error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO) {
    throw DiskError("{}", std::strerror(error));
  }
}

[[noreturn]] void throw_save_error(std::string_view action) {
  throw_if_disk_failed(errno);
  throw_errno(action);
}

// Makes the folders on the way, and follows no link.
Descriptor open_folder_of(const fs::path& name) {
  Descriptor folder(open(".", O_PATH | O_CLOEXEC));
  for (const fs::path& part : name.parent_path()) {
    if (mkdirat(folder.get(), part.c_str(), 0777) != 0) throw_if_disk_failed(errno);
    folder = Descriptor(
        openat(folder.get(), part.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) {
      throw Error("{} is a symbolic link, or no folder that can be written", part.string());
    }
  }
  return folder;
}

void write_draft(const fs::path& path, const CollectedFile& file) {
  unlink(path.c_str());  // that of a run that was killed
  const Descriptor draft(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.executable ? 0777 : 0666));
  if (!draft) throw_save_error("create it");
  try {
    write_all(draft.get(), file.bytes);
    // NFS tells of a full disk only when a descriptor is closed.
    if (close(dup(draft.get())) != 0) throw_errno("write");
  } catch (const Error& error) {
    unlink(path.c_str());
    throw DiskError("{}", error.what());
  }
}

}  // namespace

bool glob_asks_for(const std::string& glob, const std::string& name) {
  std::string plain = fs::path(glob).lexically_normal();
  if (plain.ends_with('/')) plain.pop_back();
  return plain == "." ||
         fnmatch(plain.c_str(), name.c_str(), FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0;
}

void save_collected(const CollectedFile& file, std::uint64_t line,
                    const std::vector<std::string>& globs, const std::string& draft_tag,
                    const Log& tell) {
  const auto asks = [&](const auto& glob) { return glob_asks_for(glob, file.name); };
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
  const fs::path draft = here / (".dicemill-draft-" + draft_tag);
  write_draft(draft, file);
  if (fs::exists(old)) {
    std::string suffix;
    for (auto number = line;
         suffix.empty() || fs::exists(fs::symlink_status(place.string() + suffix)); ++number) {
      suffix = fmt::format(".~{}~", number);
    }
    if (rename(place.c_str(), (place.string() + suffix).c_str()) != 0) {
      throw_save_error("rename the old one");
    }
    tell(fmt::format("line {0} replaces {1}; the old one is now {1}{2}", line, file.name, suffix));
  }
  if (rename(draft.c_str(), place.c_str()) != 0) throw_save_error("give it its name");
}

}  // namespace dicemill
