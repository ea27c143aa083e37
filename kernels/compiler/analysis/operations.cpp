#include "kernels/compiler/analysis/operations.hpp"

#include <cmath>
#include <map>

#include "kernels/portable/count/run.h"

namespace dicemill {
namespace {

constexpr double division_operations = 4;
constexpr double call_operations = 2;
constexpr double lookup_operations = 30;

/// The functions that cost more than a plain call.
const std::map<std::string_view, double> costly_functions = {{"sqrt", 6},
                                                             {"hypot", 12},
                                                             {"__dm_uniform", 15},
                                                             {"__dm_normal", 30},
                                                             {"normal_quantile", 40},
                                                             {"exp", 20},
                                                             {"exp2", 20},
                                                             {"expm1", 20},
                                                             {"log", 20},
                                                             {"log2", 20},
                                                             {"log10", 20},
                                                             {"log1p", 20},
                                                             {"sin", 20},
                                                             {"cos", 20},
                                                             {"tan", 30},
                                                             {"asin", 30},
                                                             {"acos", 30},
                                                             {"atan", 30},
                                                             {"atan2", 40},
                                                             {"sinh", 30},
                                                             {"cosh", 30},
                                                             {"tanh", 30},
                                                             {"asinh", 40},
                                                             {"acosh", 40},
                                                             {"atanh", 40},
                                                             {"erf", 40},
                                                             {"erfc", 40},
                                                             {"lgamma", 60},
                                                             {"tgamma", 100},
                                                             {"cbrt", 30},
                                                             {"pow", 60},
                                                             {"fmod", 30},
                                                             {"remainder", 30}};

/// Whether `pow` needs only a few multiplications, or a square root.
bool is_easy_exponent(const Node& exponent) {
  const Node& node = unwrapped(exponent);
  if (node.kind == "UnaryOperator" && node.symbol == "-") {
    return is_easy_exponent(node.children.front());
  }
  if (node.kind != "IntegerLiteral" && node.kind != "FloatingLiteral") return false;
  return node.value == 0.5 || (node.value <= 16 && node.value == std::trunc(node.value));
}

double operations_in_call(const Node& call) {
  const std::string_view name = callee_of(call);
  // It may be any of the library's functions, which have no counters of their own.
  if (name.empty()) return lookup_operations;
  if (name.starts_with("__dm_interpolate_of_") || name.starts_with("__dm_tally_of_")) {
    return lookup_operations;
  }
  if (name == "pow" && is_easy_exponent(call.children.back())) return call_operations;
  const auto found = costly_functions.find(name);
  return found == costly_functions.end() ? call_operations : found->second;
}

}  // namespace

std::string_view callee_of(const Node& call) {
  const Node& callee = unwrapped(call.children.front());
  return callee.refers_to_function ? std::string_view(callee.name) : std::string_view();
}

double operations_in(const Node& node) {
  if (node.kind == "CallExpr") return operations_in_call(node);
  if (node.kind == "VarDecl") {
    const bool is_filled =
        node.has_initialiser && !node.is_static && !node.type.starts_with("const ");
    return is_filled ? std::floor(elements_of(node.type) * sizeof(double) / DM_BYTES_PER_OPERATION)
                     : 0;
  }
  if (node.symbol.starts_with('/') || node.symbol.starts_with('%')) return division_operations;
  return node.kind.ends_with("Operator") || node.kind == "ArraySubscriptExpr" ? 1 : 0;
}

}  // namespace dicemill
