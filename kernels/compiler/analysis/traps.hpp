#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/compiler/analysis/syntax_tree.hpp"

namespace dicemill {

/// What is wrong with a piece of C that compiles, but that would not do what its author meant, or
/// not the same on every device.
std::optional<std::string> find_trap(const Node& node);

/// Whether a variable of this type cannot be written: `const char *` can, `char *const` cannot.
bool is_constant_type(std::string_view type);

/// The reference to a variable, if this only reads that variable or an element of it.
const Node* variable_read_by(const Node& node);

/// A read at a constant index outside the coordinates, after `const double *x = s->x;`. The
/// compiler sees such an index only on the array itself.
const Node* find_index_past_x(const Node& function, std::size_t dimensions);

}  // namespace dicemill
