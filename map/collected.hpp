#pragma once

#include "base/log.hpp"
#include "programs/map_format.hpp"

namespace dicemill {

/// Puts a file that a line's command wrote in the current folder. One that is there with other
/// content is kept as NAME.~N~, which `tell` hears of. Throws an Error if none of the globs asks
/// for the name, or if it leads out of the folder or through a symbolic link.
void save_collected(const CollectedFile& file, const MapLine& line,
                    const std::vector<std::string>& globs, const Log& tell);

}  // namespace dicemill
