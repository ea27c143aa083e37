#pragma once

#include <cstddef>
#include <functional>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/compiler/flat_source.hpp"

namespace dicemill {

/// One line of clang's -ast-dump, such as
///     VarDecl 0x5d0 <line:3:1, col:31> col:16 used weights 'const double[2]' static cinit
struct Node {
  std::string kind;
  Position position;
  /// The word before the type; for a reference, what it refers to.
  std::string name;
  /// With any typedef at its top resolved.
  std::string type;
  /// All that follows the type.
  std::string details;
  /// For a declaration: some code that is evaluated refers to it.
  bool is_used = false;
  std::vector<Node> children;

  [[nodiscard]] bool says(std::string_view word) const {
    return details.find(word) != std::string::npos;
  }
};

/// Hands over each top-level declaration of a dump in turn. The literals of long initialisers are
/// left out, since a table of constants can be most of a model.
void read_declarations(std::istream& dump, const std::function<void(const Node&)>& visit);

}  // namespace dicemill
