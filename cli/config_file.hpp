#pragma once

#include <functional>

#include "base/files.hpp"
#include "cli/flags.hpp"

namespace dicemill {

/// Fills in the flags that were not typed from a TOML file, whose keys are their names. `check`
/// throws an InputError for a bad value, which then gets its place in the file. The values of
/// `paths` are relative to the file, as is the "@FILE" of a farm. Returns the token files that it
/// names.
std::vector<fs::path> read_config_file(const fs::path& file, Flags& flags,
                                       const std::vector<std::string>& paths,
                                       const std::function<void()>& check);

}  // namespace dicemill
