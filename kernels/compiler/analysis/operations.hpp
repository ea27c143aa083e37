#pragma once

#include "kernels/compiler/analysis/syntax_tree.hpp"

namespace dicemill {

/// How many simple arithmetic operations a node is worth, without its children. A call of the
/// model's own function leaves out its body, and one of memset or memcpy its bytes.
double operations_in(const Node& node);

/// The name of the function that a call calls; empty if it goes through a pointer.
std::string_view callee_of(const Node& call);

}  // namespace dicemill
