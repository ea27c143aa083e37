#pragma once

#include <map>
#include <vector>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "protocol/messages.hpp"

namespace dicemill {

/// Keeps a folder of jobs' files within a bound, by removing the least recently used of those that
/// no job holds. Several workers may share the folder.
class FileCache {
 public:
  /// A bound of 0 is none.
  FileCache(fs::path folder, std::uint64_t bound);

  /// Makes room for these files, and holds them until `release`. False if there is no room until
  /// other jobs end. Throws an Error if there never will be.
  bool hold(wire::JobId job, const std::vector<wire::FileRef>& files);
  void release(wire::JobId job);
  void release_all();

 private:
  using Sizes = std::map<std::string, std::uint64_t>;
  struct Holding {
    Descriptor locks;
    Sizes files;
  };

  [[nodiscard]] Descriptor open_locks() const;
  [[nodiscard]] bool make_room(Sizes wanted) const;

  fs::path folder_;
  std::uint64_t bound_;
  std::multimap<wire::JobId, Holding> holdings_;
};

}  // namespace dicemill
