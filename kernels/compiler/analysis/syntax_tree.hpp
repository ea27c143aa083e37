#pragma once

#include <cstddef>
#include <cstdint>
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
  /// Tells apart declarations of one name; for a reference, that of what it refers to.
  std::uint64_t id = 0;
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
  /// For an operator, such as `+=`; empty for any other node.
  [[nodiscard]] std::string_view symbol() const;
  [[nodiscard]] bool is_loop() const {
    return kind == "ForStmt" || kind == "WhileStmt" || kind == "DoStmt";
  }
};

/// What lies inside any parentheses and implicit conversions.
const Node& unwrapped(const Node& node);

/// Null unless this is the definition of a function.
const Node* body_of(const Node& function);

/// The number of elements in an array of this type, and 1 for any other type. 0 if its length is a
/// variable.
double elements_of(const std::string& type);

/// Visits nodes in the order of the source, going below those for which `visit` returns true. A
/// long sum is as deep as it is long, so this does not recurse.
void walk(const Node& root, const std::function<bool(const Node&)>& visit);

/// Hands over each top-level declaration of a dump in turn. The literals of long initialisers are
/// left out, since a table of constants can be most of a model.
void read_declarations(std::istream& dump, const std::function<void(Node)>& visit);

}  // namespace dicemill
