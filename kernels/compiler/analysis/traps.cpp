#include "kernels/compiler/analysis/traps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <vector>

namespace dicemill {
namespace {

bool is_operator(const Node& node, std::initializer_list<std::string_view> symbols) {
  if (node.kind != "BinaryOperator" && node.kind != "UnaryOperator") return false;
  return std::ranges::find(symbols, node.symbol) != symbols.end();
}

bool is_transparent(const Node& node) {
  return node.kind == "ParenExpr" ||
         (node.kind == "ImplicitCastExpr" && node.cast == Cast::integral);
}

/// The value of whole-number arithmetic on literals.
std::optional<double> constant(const Node& node) {
  if (node.kind == "IntegerLiteral") return node.value;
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
  const bool is_choice = node.kind == "ConditionalOperator";
  if (!is_choice && !is_transparent(node) && !is_operator(node, {"+", "-", "*", "/"}))
    return std::nullopt;
  for (const Node& child : std::span(node.children).subspan(is_choice ? 1 : 0)) {
    if (auto found = find_lost_fraction(child)) return found;
  }
  return std::nullopt;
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

/// Whether `if (DIM > 2)` or the like may keep part of this from ever running.
bool is_guarded_by_constant(const Node& node) {
  const bool chooses = node.kind == "IfStmt" || node.kind == "SwitchStmt" ||
                       node.kind == "ConditionalOperator" || is_operator(node, {"&&", "||"});
  if (!chooses) return false;
  const Node* first = &node;
  while (!first->children.empty()) first = &first->children.front();
  return first->kind == "IntegerLiteral";
}

bool is_coordinates(const Node& node) {
  return node.kind == "MemberExpr" && node.name == "x" &&
         node.children.front().type.find("Sample *") != std::string::npos;
}

}  // namespace

bool is_constant_type(std::string_view type) {
  // A pointer to a function reads `double (*const)(Sample *)`.
  const std::size_t pointer = type.find("(*");
  if (pointer != std::string_view::npos) type = type.substr(0, type.find(')', pointer));
  const std::size_t star = type.rfind('*');
  if (star == std::string_view::npos) return type.starts_with("const ");
  return type.substr(star + 1).starts_with("const");
}

const Node* variable_read_by(const Node& node) {
  if (node.kind != "ImplicitCastExpr" || node.cast != Cast::lvalue_to_rvalue) return nullptr;
  const Node* inner = &node.children.front();
  while (inner->kind == "ArraySubscriptExpr" || inner->kind == "ParenExpr" ||
         inner->cast == Cast::array_to_pointer) {
    inner = &inner->children.front();
  }
  return inner->kind == "DeclRefExpr" ? inner : nullptr;
}

const Node* find_index_past_x(const Node& function, std::size_t dimensions) {
  std::map<std::string, int> declarations;
  std::set<std::string> aliases, changed;
  std::set<const Node*> reads;
  std::vector<const Node*> subscripts;
  std::vector<std::pair<const Node*, bool>> waiting = {{&function, false}};
  while (!waiting.empty()) {
    const Node& node = *waiting.back().first;
    const bool is_guarded = waiting.back().second || is_guarded_by_constant(node);
    waiting.pop_back();
    if (node.kind.ends_with("VarDecl")) {
      ++declarations[node.name];
      if (!node.children.empty() && is_coordinates(without_casts(node.children.front())))
        aliases.insert(node.name);
    }
    if (node.kind == "DeclRefExpr" && reads.erase(&node) == 0) changed.insert(node.name);
    if (const Node* variable = variable_read_by(node)) reads.insert(variable);
    if (node.cast == Cast::lvalue_to_rvalue && node.children.front().kind == "ArraySubscriptExpr" &&
        !is_guarded) {
      subscripts.push_back(&node.children.front());
    }
    for (const Node& child : node.children) waiting.emplace_back(&child, is_guarded);
  }
  for (const Node* subscript : subscripts) {
    const Node& base = without_casts(subscript->children.front());
    if (base.kind != "DeclRefExpr" || !aliases.contains(base.name) || changed.contains(base.name) ||
        declarations[base.name] > 1) {
      continue;
    }
    const auto index = constant(subscript->children.back());
    if (index && (*index < 0 || *index >= static_cast<double>(dimensions))) return subscript;
  }
  return nullptr;
}

std::optional<std::string> find_trap(const Node& node) {
  if (node.cast == Cast::integral_to_floating) {
    return find_lost_fraction(node.children.front());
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
  // No timeout guards such code, so it could hold up every job of an executor for good.
  if (node.kind == "ConstructorAttr" || node.kind == "DestructorAttr" || node.kind == "IFuncAttr" ||
      node.kind == "SectionAttr") {
    return "this attribute can run code outside a sample; remove it, and call the code from model";
  }
  return std::nullopt;
}

}  // namespace dicemill
