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

/// The conversions that the analysis tells apart, under clang's names.
enum class Cast : std::uint8_t {
  other,
  /// Reads the value of a variable, a member or an element.
  lvalue_to_rvalue,
  array_to_pointer,
  integral,
  integral_to_floating,
  floating_to_integral
};

/// A declaration, statement or expression in clang's syntax tree. A field that does not apply to
/// its kind keeps its default.
struct Node {
  /// Clang's name for it, such as "VarDecl".
  std::string kind;
  Position position;
  /// What it declares, or the variable, function or member that it refers to.
  std::string name;
  /// Tells apart declarations of one name; for a reference, that of what it refers to.
  std::uint64_t id = 0;
  /// With any typedef at its top resolved.
  std::string type;

  /// An operator, such as `+=`.
  std::string symbol;
  /// The type in `sizeof(TYPE)`.
  std::string operand_type;
  /// A literal number. Clang prints only the first digits of one that is not whole.
  double value = 0;
  Cast cast = Cast::other;
  bool refers_to_function = false;

  /// For a declaration: some code that is evaluated refers to it.
  bool is_used = false;
  /// For the declaration of a variable.
  bool is_static = false, is_extern = false, has_initialiser = false;

  std::vector<Node> children;

  /// It holds the place of a part that was left out, such as the condition in `for (;;)`.
  [[nodiscard]] bool is_absent() const { return kind == "<<<NULL>>>"; }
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

/// Hands over each top-level declaration of clang's -ast-dump in turn. The literals of long
/// initialisers are left out, since a table of constants can be most of a model.
void read_declarations(std::istream& dump, const std::function<void(Node)>& visit);

}  // namespace dicemill
