#pragma once

#include <string_view>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

// The folders in which long-lived commands keep their state. `command` is "broker" or "sampler".

namespace dicemill {

/// `$XDG_STATE_HOME/dicemill/COMMAND`, or the same under `~/.local/state`.
fs::path default_state_folder(std::string_view command);

/// Creates a private folder if there is none, and returns a lock on it. Throws an Error if another
/// process has that.
Descriptor lock_state_folder(const fs::path& path, std::string_view command);

}  // namespace dicemill
