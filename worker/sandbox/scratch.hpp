#pragma once

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace dicemill {

/// An executor's own folder, which is removed when this object ends. Making one also removes those
/// that were left behind, by a power cut for one.
class Scratch {
 public:
  explicit Scratch(const fs::path& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Holds no symbolic link.
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Descriptor lock_;
};

}  // namespace dicemill
