#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/os/files.hpp"
#include "common/protocol/messages.hpp"

namespace dicemill {

/// The files for a LocalVariant that make `names`, which are files and folders in `base`, appear
/// under the same names in a program's folder. A symbolic link ships as what it leads to, which may
/// lie outside `base` only if the link itself is among `names`. An empty folder is an entry whose
/// path is /dev/null. Throws an InputError for what is missing or leaves `base`.
std::map<std::string, fs::path> files_to_ship(const fs::path& base,
                                              const std::vector<std::string>& names);

/// Reads and hashes the file, unless it is part of a runtime and named by its hash.
wire::FileRef describe_shipped_file(const std::string& name, const fs::path& path);

}  // namespace dicemill
