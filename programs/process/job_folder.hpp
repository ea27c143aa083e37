#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/base/os/files.hpp"
#include "common/base/shipped_names.hpp"

namespace dicemill {

struct ShippedFile {
  /// In the worker's cache.
  fs::path path;
  bool executable = false;
};

/// A job's files under their own names, in temporary folders that end with this object.
class JobFolder {
 public:
  /// Takes those of a variant's files that have the prefix.
  explicit JobFolder(const std::map<std::string, ShippedFile>& files);

  /// Each copy of a program gets a folder, so that what it writes there is its own. Thread-safe.
  [[nodiscard]] fs::path make_copy(unsigned number) const;
  [[nodiscard]] const fs::path& root() const { return root_.path(); }

  struct Place {
    /// The copy in whose folder it is.
    std::optional<unsigned> copy;
    /// It is a shipped file, or a folder that we made.
    bool is_ours = false;
  };
  /// What a path is to the JobFolder with this root, which may be another process's.
  static Place locate(const fs::path& root, const fs::path& path);

 private:
  TemporaryDirectory root_;
};

}  // namespace dicemill
