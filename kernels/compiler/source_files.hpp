#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/os/files.hpp"
#include "kernels/compiler/flat_source.hpp"

namespace dicemill {

/// The text of a model's file and of its own headers, by `source_key`.
using SourceFiles = std::map<std::string, std::string>;

/// The absolute path, without dots.
std::string source_key(const fs::path& path);

/// Reads the user's files that went into a source.
SourceFiles read_sources(const FlatSource& source);

/// Clang's flags for seeing these files under their own names, whatever the disk has there.
std::vector<std::string> overlay_flags(const SourceFiles& files);

}  // namespace dicemill
