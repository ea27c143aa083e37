#pragma once

#include <filesystem>
#include <string_view>

#include "common/base/os/descriptor.hpp"

// A temporary file or folder is locked for as long as its process lives, so a later process can
// tell what a killed one left. Unlike a process's number, a lock means the same in every container.

namespace dicemill {

/// A private file or folder, and the descriptor that holds its lock.
struct Temporary {
  std::filesystem::path path;
  Descriptor lock;
};

/// What the names of temporary files and folders hold, followed by a host's tag and six letters.
inline constexpr std::string_view temporary_mark = "dicemill-tmp-";

/// An empty file beside `place`, open for writing. If that fails, `lock` is empty and errno is set.
Temporary make_temporary_file(const std::filesystem::path& place);
/// The same for an empty folder in `parent`.
Temporary make_temporary_folder(const std::filesystem::path& parent);

/// Removes the temporary files and folders that this user's dead processes left in this folder.
void remove_leftovers(const std::filesystem::path& folder);
/// The same for a folder that holds nothing else, so that their names do not matter.
void remove_unlocked(const std::filesystem::path& folder);

/// Removes a file or folder with all that it holds, as far as it can.
void remove_tree(const std::filesystem::path& path);

/// False also if that is not known. Hosts that share a disk may not see each other's locks on it.
bool is_on_local_disk(const std::filesystem::path& path);

}  // namespace dicemill
