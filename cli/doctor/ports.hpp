#pragma once

#include <string>
#include <vector>

#include "common/protocol/token.hpp"

namespace dicemill {

/// Tries the token at each of its broker's ports. Returns what stands in the way, with the remedy.
std::vector<std::string> examine_ports(const Token& token);

}  // namespace dicemill
