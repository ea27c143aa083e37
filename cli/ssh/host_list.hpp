#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/os/files.hpp"

namespace dicemill {

/// The hosts that were typed and those in the file, each once. Throws an InputError if there is
/// none, or if ssh could take a name for anything else.
std::vector<std::string> read_host_list(const std::vector<std::string>& typed,
                                        const std::optional<fs::path>& file);

}  // namespace dicemill
