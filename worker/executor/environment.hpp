#pragma once

#include <string>
#include <vector>

namespace dicemill {

/// The environment for a child that loads drivers and models: only what drivers need, and so no
/// token. Its home is a folder in our cache.
std::vector<std::string> driver_environment();

}  // namespace dicemill
