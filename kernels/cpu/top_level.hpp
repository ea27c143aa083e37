#pragma once

#include <string>

namespace dicemill {

/// The tag of the CPUs in a farm whose highest level is this one. A device keeps the first variant
/// that fits it, so without this a new CPU could be left with the object built for an old one.
inline std::string top_level_tag(const std::string& level) { return "up-to-" + level; }

}  // namespace dicemill
