#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/files.hpp"

// The submitter's cache of what clang reads and makes. Any number of processes may share it.

namespace dicemill {

struct PortableFile {
  std::string_view name;
  std::string_view text;
};

/// Everything under kernels/portable, as the build embedded it.
std::vector<PortableFile> portable_files();

/// A folder in the cache that holds those files. Its name changes when they do.
const fs::path& portable_folder();

/// The cached file of this name. If it is missing, `make` gives its bytes.
fs::path cached_file(const std::string& name, const std::function<std::string()>& make);

/// A cached file that holds these bytes.
fs::path cached_bytes(std::string_view bytes);

}  // namespace dicemill
