#include "kernels/compiler/analysis/known_values.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/compiler/analysis/operations.hpp"
#include "kernels/compiler/analysis/traps.hpp"
#include "kernels/portable/math.h"

namespace dicemill {
namespace {

/// No loop's length is written as a deeper expression, and a long sum would overflow the stack.
constexpr int deepest_expression = 32;

using Monotonic = double (*)(double, double);

/// These rise or fall with each argument. Those of one argument ignore the second. The math is our
/// own, since the host's may round otherwise.
const std::map<std::string_view, Monotonic> monotonic = {
    {"+", [](double a, double b) { return a + b; }},
    {"-", [](double a, double b) { return a - b; }},
    {"*", [](double a, double b) { return a * b; }},
    {"/", [](double a, double b) { return a / b; }},
    {"<<", [](double a, double b) { return a * dm_exp2(b); }},
    {">>", [](double a, double b) { return std::floor(a / dm_exp2(b)); }},
    {"<", [](double a, double b) { return a < b ? 1.0 : 0.0; }},
    {"<=", [](double a, double b) { return a <= b ? 1.0 : 0.0; }},
    {">", [](double a, double b) { return a > b ? 1.0 : 0.0; }},
    {">=", [](double a, double b) { return a >= b ? 1.0 : 0.0; }},
    {"fmin", [](double a, double b) { return std::min(a, b); }},
    {"fmax", [](double a, double b) { return std::max(a, b); }},
    {"pow", [](double a, double b) { return a > 0 ? dm_pow(a, b) : std::nan(""); }},
    {"sqrt", [](double a, double) { return std::sqrt(a); }},
    {"floor", [](double a, double) { return std::floor(a); }},
    {"ceil", [](double a, double) { return std::ceil(a); }},
    {"trunc", [](double a, double) { return std::trunc(a); }},
    {"round", [](double a, double) { return std::round(a); }},
    {"lround", [](double a, double) { return std::round(a); }}};

Interval exactly(double value) { return std::isnan(value) ? Interval{} : Interval{value, value}; }

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval equality(Interval a, Interval b) {
  if (a.high < b.low || b.high < a.low) return exactly(0);
  return a.low == a.high && b.low == b.high ? exactly(1) : Interval{0, 1};
}

Interval combine(std::string_view operation, Interval a, Interval b) {
  if (operation == "==") return equality(a, b);
  if (operation == "!=") return equality(equality(a, b), exactly(0));
  const auto found = monotonic.find(operation);
  if (found == monotonic.end() || (operation == "/" && !b.is_true())) return {};
  const auto corner = [&](double x, double y) { return exactly(found->second(x, y)); };
  return hull(hull(corner(a.low, b.low), corner(a.low, b.high)),
              hull(corner(a.high, b.low), corner(a.high, b.high)));
}

Interval converted(Interval value, const std::string& type) {
  if (type.ends_with("_Bool") || type.ends_with("bool")) return combine("!=", value, exactly(0));
  const bool is_real = type.ends_with("double") || type.ends_with("float");
  return is_real ? value : combine("trunc", value, {});
}

/// Every element is taken for a double, which leaves `sizeof a / sizeof a[0]` right.
Interval size_of(const Node& node) {
  const double elements =
      elements_of(node.children.empty() ? node.operand_type : node.children.front().type);
  return elements == 0 ? Interval{} : exactly(elements * sizeof(double));
}

/// Empty unless this is `s->param.NAME`.
std::string_view parameter_named_by(const Node& node) {
  if (node.kind != "MemberExpr" || !node.children.front().type.ends_with("__dm_param")) return {};
  return node.name;
}

/// Visits all but the variables and members that are only read.
void walk_past_reads(const Node& root, const std::function<void(const Node&)>& visit) {
  walk(root, [&](const Node& node) {
    visit(node);
    if (node.cast != Cast::lvalue_to_rvalue) return true;
    const Node& read = unwrapped(node);
    return read.kind != "DeclRefExpr" && parameter_named_by(read).empty();
  });
}

}  // namespace

std::map<std::uint64_t, int> count_writes(const Node& root) {
  std::map<std::uint64_t, int> writes;
  walk_past_reads(root, [&](const Node& node) {
    const bool may_write = node.kind == "DeclRefExpr" && !is_constant_type(node.type);
    if (node.has_initialiser || may_write || node.kind == "ParmVarDecl") ++writes[node.id];
  });
  return writes;
}

KnownValues::KnownValues(const std::vector<Node>& declarations, const Model& model,
                         const std::vector<double>& parameters) {
  for (std::size_t i = 0; i < model.parameters.size(); ++i) {
    parameters_[model.parameters[i].name] = exactly(parameters.at(i));
  }
  for (const Table& table : model.tables) {
    row_counts_["__dm_rows_of_" + table.name] = exactly(static_cast<double>(table.rows()));
  }
  for (const Node& declaration : declarations) {
    writes_.merge(count_writes(declaration));
    walk_past_reads(declaration, [&](const Node& node) {
      parameters_.erase(std::string(parameter_named_by(node)));
    });
    follow(declaration);
  }
}

void KnownValues::follow(const Node& node) {
  if (node.kind == "VarDecl") {
    const bool has_value = node.has_initialiser && !node.children.empty();
    set_once(node.id, has_value ? of(node.children.front()) : Interval{});
  } else if (node.symbol == "=" && node.children.front().kind == "DeclRefExpr") {
    set_once(node.children.front().id, of(node.children.back()));
  } else if (node.kind == "EnumDecl") {
    Interval next = exactly(0);
    for (const Node& constant : node.children) {
      if (constant.kind != "EnumConstantDecl") continue;
      if (!constant.children.empty()) next = of(constant.children.front());
      assume(constant, next);
      next = combine("+", next, exactly(1));
    }
  }
}

void KnownValues::pass(const Node& parameter, Interval argument) {
  set_once(parameter.id, argument);
}

void KnownValues::set_once(std::uint64_t id, Interval value) {
  if (writes_[id] == 1) variables_[id] = value;
}

Interval KnownValues::evaluate(const Node& node, int depth) const {
  if (depth > deepest_expression) return {};
  const auto child = [&](std::size_t i) { return evaluate(node.children.at(i), depth + 1); };
  const auto look_up = [](const auto& values, const auto& key) {
    const auto found = values.find(key);
    return found == values.end() ? Interval{} : found->second;
  };
  const std::string& kind = node.kind;
  if (kind == "IntegerLiteral" || kind == "FloatingLiteral") {
    return exactly(node.value);
  }
  if (kind == "DeclRefExpr") return look_up(variables_, node.id);
  if (kind == "MemberExpr") return look_up(parameters_, parameter_named_by(node));
  if (kind == "ParenExpr" || kind == "ConstantExpr") return child(node.children.size() - 1);
  if (kind.ends_with("CastExpr")) return converted(child(0), node.type);
  if (kind == "UnaryExprOrTypeTraitExpr") return size_of(node);
  if (kind == "BinaryOperator")
    return converted(combine(node.symbol, child(0), child(1)), node.type);
  if (kind == "ConditionalOperator") {
    const Interval condition = child(0);
    if (condition.is_true()) return child(1);
    return condition.is_false() ? child(2) : hull(child(1), child(2));
  }
  if (node.symbol == "-") return combine("-", exactly(0), child(0));
  if (node.symbol == "!") return equality(child(0), exactly(0));
  if (kind != "CallExpr") return {};
  if (node.children.size() == 1) return look_up(row_counts_, callee_of(node));
  return combine(callee_of(node), child(1), node.children.size() > 2 ? child(2) : Interval{});
}

}  // namespace dicemill
