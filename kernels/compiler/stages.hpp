#pragma once

#include <string>

#include "common/base/os/files.hpp"

namespace dicemill {

/// The part of a CPU level's object that is the same for every model, built or found in the cache.
/// Another thread may get ahead with it while a model is being checked.
fs::path build_stages(const std::string& level);

}  // namespace dicemill
