#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/messages.hpp"

namespace dicemill {

/// Keeps a folder of jobs' files within a bound and within its disk, by removing the least recently
/// used of those that no job holds. Several workers may share the folder.
class FileCache {
 public:
  /// A bound of 0 means no limit.
  FileCache(fs::path folder, std::uint64_t bound);
  FileCache(const FileCache&) = delete;
  FileCache& operator=(const FileCache&) = delete;
  ~FileCache() { release_all(); }

  /// Makes room for these files, and holds them until `release`. False if there is no room until
  /// other jobs end. Throws an Error if there never will be, or if the disk is full.
  bool hold(wire::JobId job, const std::vector<wire::FileRef>& files);
  void release(wire::JobId job);
  void release_all();

 private:
  using Sizes = std::map<std::string, std::uint64_t>;
  struct Holding {
    Sizes files;
    /// A list of their hashes, which other workers heed while it is locked.
    std::unique_ptr<AtomicFile> list;
  };

  /// Workers hold and evict files under this lock. Empty if another worker keeps it for long.
  [[nodiscard]] Descriptor lock_folder() const;
  [[nodiscard]] std::set<std::string> held_by_any() const;
  /// `missing` is how many bytes of `wanted` are yet to come.
  [[nodiscard]] bool make_room(Sizes wanted, std::uint64_t missing) const;

  fs::path folder_;
  fs::path lists_;
  std::uint64_t bound_;
  std::multimap<wire::JobId, Holding> holdings_;
};

}  // namespace dicemill
