#pragma once

#include <functional>
#include <set>

#include "cli/flags/flags.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// Where a worker looks for its settings; empty if there is no such place.
fs::path default_config_file();

/// Fills in the flags that were not typed from a TOML file, whose keys are their names. `check`
/// throws an InputError for a bad value, which then gets its place in the file. The values of
/// `paths` are relative to the file, as is the "@FILE" of a farm. Returns the token files that it
/// names. If `only` names any flags, all other keys are passed over.
std::vector<fs::path> read_config_file(const fs::path& file, Flags& flags,
                                       const std::vector<std::string>& paths,
                                       const std::function<void()>& check,
                                       const std::set<std::string>& only = {});

}  // namespace dicemill
