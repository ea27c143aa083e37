#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>

#include "common/base/os/leftovers.hpp"

namespace dicemill {

namespace fs = std::filesystem;

/// Throws an InputError if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const fs::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Readers see the whole new file or none of it. Only its owner may read it.
void write_file(const fs::path& path, std::string_view bytes);

/// The same, for a file that must also be whole after a power cut. It waits for the disk.
void write_durable_file(const fs::path& path, std::string_view bytes);

/// Waits until the disk has the names in this folder.
void sync_folder(const fs::path& folder);

void write_all(int descriptor, std::string_view bytes);

/// Throws an Error that reads "cannot write <path>: <cause>", and says what to do about a full
/// disk.
[[noreturn]] void throw_unwritten(const fs::path& path, int error_number);

/// The bytes that we may still write on the disk of this folder; the maximum if it does not say.
std::uint64_t free_room(const fs::path& folder);

/// A file that is written beside its place, and moved there once it is whole. If that never
/// happens it is removed, by `remove_leftovers` should this process be killed.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path place);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Waits until the disk has what was written.
  void sync();
  void move_into_place();

 private:
  fs::path place_;
  Temporary file_;
};

/// `$XDG_CACHE_HOME/dicemill/<name>`, created private if it is missing.
fs::path cache_directory(std::string_view name);

/// A private folder that is removed, with all in it, when this object ends. Making one also removes
/// those that killed processes left beside it.
class TemporaryDirectory {
 public:
  /// Under `$TMPDIR`.
  TemporaryDirectory();
  explicit TemporaryDirectory(const fs::path& parent);
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const fs::path& path() const { return folder_.path; }

 private:
  Temporary folder_;
};

}  // namespace dicemill
