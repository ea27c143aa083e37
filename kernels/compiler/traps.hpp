#pragma once

#include <optional>
#include <string>

#include "kernels/compiler/syntax_tree.hpp"

namespace dicemill {

/// What is wrong with a piece of C that compiles, but that would not do what its author meant, or
/// not the same on every device.
std::optional<std::string> find_trap(const Node& node, bool at_file_scope);

}  // namespace dicemill
