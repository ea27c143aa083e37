#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/messages/files.hpp"

namespace dicemill {

/// The files of submitted jobs, each named by its hash and kept once. One that nothing holds stays
/// until its room is needed, so that the next job need not send it again.
class FileStore {
 public:
  explicit FileStore(fs::path folder);

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  /// Of all files, and of those that are held. Both count files that have yet to arrive.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t held_bytes() const { return held_bytes_; }

  void hold(const wire::FileRef& file);
  void release(const wire::FileRef& file);

  /// Stores a list of files as a file, on the disk, and returns that one.
  wire::FileRef add_list(const std::vector<wire::FileRef>& files);
  /// The same as `hold` and `release`, for such a list and all that it names.
  void hold_list(const wire::FileRef& list);
  void release_list(const wire::FileRef& list);

  /// Removes files that nothing holds: all that have lain unused for a day, and more, the least
  /// recently used first, until `bytes` is at most this.
  void trim(std::uint64_t most_bytes);

 private:
  struct Entry {
    std::uint64_t bytes = 0;
    std::size_t holds = 0;
    TimePoint released;
  };
  struct List {
    std::vector<wire::FileRef> files;
    std::size_t holds = 0;
  };

  fs::path folder_;
  /// Those that are held. Many jobs may have the same one.
  std::map<std::string, List> lists_;
  std::map<std::string, Entry> entries_;
  std::uint64_t bytes_ = 0;
  std::uint64_t held_bytes_ = 0;
};

/// Reads what `add_list` has stored.
std::vector<wire::FileRef> read_file_list(const fs::path& path);

/// About the room that a file of this size takes on a disk.
inline std::uint64_t room_for(std::uint64_t size) { return size + 4096; }

}  // namespace dicemill
