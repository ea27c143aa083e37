#pragma once

#include <cstdint>
#include <string>

#include "common/protocol/messages/basics.hpp"

// Files: the broker asks a submitter, and a worker asks the broker.

namespace dicemill::wire {

struct FileRef {
  /// A relative path that stays inside its folder.
  std::string name;
  std::string hash;
  std::uint64_t size = 0;
  bool executable = false;
};

struct FileWanted {
  JobId job = 0;
  std::string hash;
  std::uint64_t offset = 0;
  /// The chunk may come compressed.
  bool compress = false;
};

struct FileChunk {
  JobId job = 0;
  std::string hash;
  std::uint64_t offset = 0;
  std::string bytes;
  bool compressed = false;
};

}  // namespace dicemill::wire
