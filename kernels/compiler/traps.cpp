#include "kernels/compiler/traps.hpp"

#include <fmt/format.h>

#include <cmath>

namespace dicemill {
namespace {

bool is_operator(const Node& node, std::initializer_list<std::string_view> symbols) {
  if (node.kind != "BinaryOperator" && node.kind != "UnaryOperator") return false;
  for (const std::string_view symbol : symbols) {
    if (node.says(fmt::format("'{}'", symbol))) return true;
  }
  return false;
}

bool is_transparent(const Node& node) {
  return node.kind == "ParenExpr" ||
         (node.kind == "ImplicitCastExpr" && node.says("<IntegralCast>"));
}

/// The value of whole-number arithmetic on literals.
std::optional<double> constant(const Node& node) {
  if (node.kind == "IntegerLiteral") return std::stod(node.details);
  if (is_transparent(node)) return constant(node.children.front());
  if (!is_operator(node, {"+", "-", "*", "/"})) return std::nullopt;
  const auto right = constant(node.children.back());
  if (!right) return std::nullopt;
  const auto left = node.children.size() == 1 ? 0.0 : constant(node.children.front());
  if (!left) return std::nullopt;
  if (is_operator(node, {"+"})) return *left + *right;
  if (is_operator(node, {"-"})) return *left - *right;
  return is_operator(node, {"*"}) ? *left * *right : std::trunc(*left / *right);
}

/// Looks through whole-number arithmetic for a division that surely drops a fraction.
std::optional<std::string> find_lost_fraction(const Node& node) {
  if (is_operator(node, {"/"})) {
    const auto top = constant(node.children.front());
    const auto bottom = constant(node.children.back());
    if (top && bottom && std::fmod(*top, *bottom) != 0) {
      return fmt::format(
          "{0}/{1} divides whole numbers, and so is {2}; write {0}.0/{1}, or cast it to int if "
          "that is what you mean",
          *top, *bottom, std::trunc(*top / *bottom) + 0.0);
    }
    if (top && !bottom && std::fabs(*top) == 1) {
      return "1 divided by a whole number is a whole number, mostly 0; write 1.0 instead";
    }
  }
  if (!is_transparent(node) && !is_operator(node, {"+", "-", "*", "/"})) return std::nullopt;
  for (const Node& child : node.children) {
    if (auto found = find_lost_fraction(child)) return found;
  }
  return std::nullopt;
}

/// Whether a variable of this type cannot be written: `const char *` can, `char *const` cannot.
bool is_constant_type(std::string_view type) {
  const std::size_t star = type.rfind('*');
  if (star == std::string_view::npos) return type.starts_with("const ");
  return type.substr(star + 1).starts_with("const");
}

const Node& without_casts(const Node& node) {
  return node.kind == "ImplicitCastExpr" ? without_casts(node.children.front()) : node;
}

bool is_ordering(const Node& node) { return is_operator(node, {"<", "<=", ">", ">="}); }

bool ends_in_whole_number(const Node& node) {
  if (node.kind == "IntegerLiteral") return true;
  return (node.kind == "ImplicitCastExpr" || node.kind.ends_with("Operator")) &&
         ends_in_whole_number(node.children.back());
}

bool starts_with_whole_number(const Node& node) {
  if (node.kind == "IntegerLiteral") return true;
  return (node.kind == "ImplicitCastExpr" || node.kind == "BinaryOperator") &&
         starts_with_whole_number(node.children.front());
}

}  // namespace

std::optional<std::string> find_trap(const Node& node, bool at_file_scope) {
  if (node.kind.ends_with("CastExpr") && node.says("<IntegralToFloating>")) {
    return find_lost_fraction(node.children.front());
  }
  const bool outlives_sample = at_file_scope || node.says(" static") || node.says(" extern");
  if (node.kind == "VarDecl" && outlives_sample && !is_constant_type(node.type)) {
    return fmt::format(
        "'{}' could keep state between samples, which would make the result depend on who runs "
        "them; make it const, or a local variable",
        node.name);
  }
  if (is_ordering(node) && is_ordering(without_casts(node.children.front()))) {
    return "a < b < c compares c with 0 or 1 in C; write a < b && b < c";
  }
  if (is_operator(node, {","}) && ends_in_whole_number(node.children.front()) &&
      starts_with_whole_number(node.children.back())) {
    return "a comma between digits discards what is before it; write decimals with a point";
  }
  if (node.type.find("long double") != std::string::npos) {
    return "long double differs from one device to the next; use double";
  }
  if (node.type.find("_Complex") != std::string::npos) {
    return "models have no complex numbers; use a struct of two doubles";
  }
  if (node.kind.ends_with("AsmStmt") || node.kind == "FileScopeAsmDecl") {
    return "assembly cannot run on every device; write it in C";
  }
  return std::nullopt;
}

}  // namespace dicemill
