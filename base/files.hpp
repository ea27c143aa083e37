#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>

namespace dicemill {

namespace fs = std::filesystem;

/// Throws an InputError if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const fs::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Readers see the whole new file or none of it. Only its owner may read it.
void write_file(const fs::path& path, std::string_view bytes);

void write_all(int descriptor, std::string_view bytes);

/// `$XDG_CACHE_HOME/dicemill/<name>`, created private if it is missing.
fs::path cache_directory(std::string_view name);

/// A private folder that is removed, with all in it, when this object ends.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace dicemill
