#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/files.hpp"

// The submitter's cache of what clang reads and makes. Any number of processes may share it.
//
// Each file is named by the hash of its content. A key has a small file of its own, which holds
// such a name. Nothing waits for the disk, so a power cut can leave any file cut short; therefore
// the content is checked whenever a file is looked up.

namespace dicemill {

struct PortableFile {
  std::string_view name;
  std::string_view text;
};

/// Everything under kernels/portable, as the build embedded it.
std::vector<PortableFile> portable_files();

/// A folder in the cache that holds those files. Its name changes when they do.
const fs::path& portable_folder();

/// The key for what clang makes of these arguments and inputs. It also covers the portable files,
/// and which clang would run.
std::string cache_key(const std::vector<std::string>& arguments,
                      std::initializer_list<std::string_view> inputs);

/// Nothing if the key's file is missing or damaged.
std::optional<fs::path> find_cached(const std::string& key);
fs::path add_to_cache(const std::string& key, std::string_view bytes);

/// The file of this key. If it is missing, `make` gives its bytes, while other processes and
/// threads that want it wait.
fs::path cached_file(const std::string& key, const std::function<std::string()>& make);

/// A cached file that holds these bytes.
fs::path cached_bytes(std::string_view bytes);

}  // namespace dicemill
