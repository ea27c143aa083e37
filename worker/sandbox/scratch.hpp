#pragma once

#include "common/base/os/files.hpp"

namespace dicemill {

/// An executor's own folder, which is removed when this object ends. Making one also removes those
/// that were left behind, for example by a power cut.
class Scratch {
 public:
  explicit Scratch(const fs::path& parent);

  /// No part of this path is a symbolic link.
  [[nodiscard]] const fs::path& path() const { return folder_.path(); }

 private:
  TemporaryDirectory folder_;
};

}  // namespace dicemill
