#pragma once

#include <cstdint>
#include <vector>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// What a sandbox may do with files, under Landlock of any version. All else is denied, and a path
/// that does not exist is passed over.
class FileRules {
 public:
  /// Throws an Error if this kernel has no Landlock.
  FileRules();

  /// Allows listing, reading and running all but what is under `withheld`.
  void allow_reading(const fs::path& path, const std::vector<fs::path>& withheld = {});
  /// Allows reading and running its files, but not listing them.
  void allow_opening(const fs::path& folder);
  /// Allows seeing the names in a folder.
  void allow_listing(const fs::path& folder);
  void allow_device(const fs::path& node);
  void allow_writing(const fs::path& folder);

  /// Applies the rules, irreversibly, to this thread and all that it starts.
  void enforce() const;

 private:
  void allow(const fs::path& path, std::uint64_t rights);
  void allow_around(const fs::path& path, const std::vector<fs::path>& withheld);

  std::uint64_t known_rights_ = 0;
  Descriptor ruleset_;
};

}  // namespace dicemill
