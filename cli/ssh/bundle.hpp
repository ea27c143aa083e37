#pragma once

#include <mutex>
#include <string>

#include "common/base/os/files.hpp"

namespace dicemill {

/// A program with the libraries that it needs on another machine.
class ProgramBundle {
 public:
  explicit ProgramBundle(const fs::path& program);

  /// Differs if any of its files does.
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& program_hash() const { return program_hash_; }
  /// As a .tar.gz, which is packed when the first thread asks.
  const std::string& archive();

 private:
  TemporaryDirectory folder_;
  std::string id_;
  std::string program_hash_;
  std::mutex packing_;
  std::string archive_;
};

}  // namespace dicemill
