#pragma once

#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "programs/map_format.hpp"

namespace dicemill {

/// The fault is the disk's, not the file's: with more room, a later try can succeed.
class DiskError : public Error {
 public:
  using Error::Error;
};

/// Whether the glob matches a file of this name, or a folder that holds it.
bool glob_asks_for(const std::string& glob, const std::string& name);

/// Puts a file that a line's command wrote in the current folder, by way of a hidden draft whose
/// name ends in `draft_tag`. One that is there with other content is kept as NAME.~N~, which `tell`
/// hears of. Throws an Error if none of the globs asks for the name, or if it leads out of the
/// folder or through a symbolic link.
void save_collected(const CollectedFile& file, std::uint64_t line,
                    const std::vector<std::string>& globs, const std::string& draft_tag,
                    const Log& tell);

}  // namespace dicemill
