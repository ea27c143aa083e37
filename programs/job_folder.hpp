#pragma once

#include <map>
#include <string>

#include "base/files.hpp"
#include "base/shipped_names.hpp"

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

 private:
  TemporaryDirectory root_;
};

}  // namespace dicemill
