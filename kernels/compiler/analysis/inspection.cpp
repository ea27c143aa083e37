#include "kernels/compiler/analysis/inspection.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>

#include "kernels/compiler/analysis/traps.hpp"

namespace dicemill {
namespace {

constexpr double large_array_elements = 512;

/// Builtins that give the same result on every device.
bool is_exact_builtin(std::string_view name) {
  for (const std::string_view stem : {"expect", "trap", "popcount", "parity", "clz", "ctz", "bswap",
                                      "rotate", "inf", "huge_val"}) {
    if (name.starts_with(fmt::format("__builtin_{}", stem))) return true;
  }
  return false;
}

bool is_large_array(const std::string& type) {
  const double elements = elements_of(type);
  return elements == 0 || elements > large_array_elements;
}

bool is_model_type(const std::string& type) {
  return std::regex_match(type, std::regex(R"(void \((struct )?Sample \*[a-z_ ]*\))"));
}

std::string keeps_state(const std::string& name) {
  return fmt::format(
      "'{}' could keep state between samples, which would make the result depend on who runs "
      "them; make it const, or a local variable",
      name);
}

class Inspector {
 public:
  Inspector(const FlatSource& source, std::size_t dimensions)
      : source_(source), dimensions_(dimensions) {}

  void add_declaration(Node node) {
    const std::string file = source_.origin(node.position.line).file;
    if (node.position.column == 0) return;  // one of the compiler's own
    if (node.kind == "FunctionDecl" && file == library_file && !node.name.starts_with("__dm_")) {
      result_.edits.library_names.insert(node.name);
    }
    if (file == library_file || (file == job_part_file && node.kind != "FunctionDecl")) return;

    function_ = node.kind == "FunctionDecl" ? node.name : "";
    labels_.clear();
    if (body_of(node) != nullptr) {
      defined_.insert(node.name);
      result_.edits.library_names.erase(node.name);
      if (node.name == "model" && !is_model_type(node.type)) {
        mistake(node, "the model must be declared as void model(Sample *s)");
      }
      if (const Node* read = find_index_past_x(node, dimensions_)) {
        mistake(*read,
                fmt::format("this index is outside x, which has {} elements; indices start at 0",
                            dimensions_));
      }
    }
    walk(node, [&](const Node& part) {
      look_at(part);
      ++nodes_[function_];
      return true;
    });
    plain_read_ = nullptr;
    result_.declarations.push_back(std::move(node));
  }

  Inspection finish() {
    if (!defined_.contains("model")) {
      note(result_.mistake, {0, "there is no function void model(Sample *s); add one"});
    }
    for (const auto& [name, line] : first_uses_) {
      if (defined_.contains(name) || result_.edits.library_names.contains(name) ||
          name.starts_with("__dm_") || is_exact_builtin(name)) {
        continue;
      }
      note(result_.mistake, {line, fmt::format("'{}' is not defined; a model is linked with no "
                                               "library, so define it or #include its source",
                                               name)});
    }
    follow_calls("model");
    result_.inlined_nodes = nodes_["model"];
    return std::move(result_);
  }

 private:
  static void note(std::optional<Remark>& first, Remark remark) {
    if (!first) first = std::move(remark);
  }
  void mistake(const Node& node, std::string text) {
    note(result_.mistake, {node.position.line, std::move(text)});
  }

  void look_at(const Node& node) {
    if (auto trap = find_trap(node)) mistake(node, std::move(*trap));
    if (const Node* variable = variable_read_by(node)) plain_read_ = variable;
    if (node.kind == "TypedefDecl" && is_constant_type(node.type))
      constant_types_.insert(node.name);
    if (node.kind == "CompoundLiteralExpr" && function_.empty() && node.type.ends_with(']') &&
        !is_constant_type(node.type)) {
      mistake(node, keeps_state(fmt::format("({}){{...}}", node.type)));
    }
    if (node.kind == "VarDecl") look_at_variable(node);
    if (node.kind == "DeclRefExpr") look_at_reference(node);
    if (node.kind == "VarDecl" || node.kind == "FieldDecl") {
      const bool is_constant = node.type.starts_with("const ");
      result_.has_large_arrays |= !is_constant && is_large_array(node.type);
    }
    result_.truncates |= node.cast == Cast::floating_to_integral;
    result_.uses_float |= node.type == "float" && !node.kind.ends_with("Type");
    const bool is_endless = node.kind == "ForStmt" && node.children.at(2).is_absent();
    // The dump gives a label's name where other nodes have their type.
    if (node.kind == "LabelStmt") labels_.insert(node.type);
    const bool jumps_back = node.kind == "GotoStmt" && labels_.contains(node.type);
    result_.has_open_loops |=
        is_endless || node.kind == "WhileStmt" || jumps_back ||
        (node.kind == "DoStmt" && node.children.back().kind != "IntegerLiteral");
    result_.has_loops |=
        result_.has_open_loops ||
        (node.kind == "ForStmt" && source_.origin(node.position.line).file != job_part_file);
  }

  void look_at_variable(const Node& node) {
    const bool outlives_sample = function_.empty() || node.is_static || node.is_extern;
    const bool has_constant_elements =
        constant_types_.contains(node.type.substr(0, node.type.find('[')));
    if (outlives_sample && node.is_used && !is_constant_type(node.type) && !has_constant_elements) {
      // Hardly anyone writes the second const in `const char *const names[]`.
      if (node.type.starts_with("const ")) {
        pointers_to_constants_.insert(node.name);
      } else {
        mistake(node, keeps_state(node.name));
      }
    }
    if (function_.empty()) {
      if (!node.is_used && !node.has_initialiser && !node.is_extern)
        result_.edits.unused.insert(node.position);
      result_.edits.constants.insert(node.position);
    } else if (node.is_static) {
      result_.edits.local_statics.insert(node.position);
    }
    if (node.is_extern && !node.has_initialiser) {
      declared_only_.insert(node.name);
    } else if (function_.empty()) {
      defined_.insert(node.name);
    }
  }

  void look_at_reference(const Node& node) {
    if (pointers_to_constants_.contains(node.name) && node.type.starts_with("const ") &&
        &node != plain_read_) {
      mistake(node, keeps_state(node.name));
    }
    if (node.refers_to_function || declared_only_.contains(node.name)) {
      first_uses_.try_emplace(node.name, node.position.line);
    }
    if (!node.refers_to_function) return;
    result_.called.insert(node.name);
    ++call_counts_[function_][node.name];
    calls_[function_].try_emplace(node.name, node.position.line);
    result_.library_calls += result_.edits.library_names.count(node.name);
    if (node.name == "__builtin_trap") {
      note(result_.cpu_only, {node.position.line, "OpenCL has no assert"});
    }
  }

  /// Finds recursion, and adds the nodes of what a function calls to its own.
  void follow_calls(const std::string& function) {
    if (!searched_.insert(function).second) return;
    callers_.insert(function);
    for (const auto& [callee, line] : calls_[function]) {
      if (callers_.contains(callee)) note(result_.cpu_only, {line, "OpenCL has no recursion"});
      follow_calls(callee);
      if (!callers_.contains(callee))
        nodes_[function] += call_counts_[function][callee] * nodes_[callee];
    }
    callers_.erase(function);
  }

  const FlatSource& source_;
  std::size_t dimensions_;
  Inspection result_;
  /// The function whose body is being read; empty at file scope.
  std::string function_;
  /// Its labels so far.
  std::set<std::string> labels_;
  std::set<std::string> defined_, declared_only_;
  /// Typedefs. Clang does not resolve them in the type of an array.
  std::set<std::string> constant_types_;
  /// Global or static, and not const themselves: they may only be read.
  std::set<std::string> pointers_to_constants_;
  /// The next reference in the walk that does no more than read.
  const Node* plain_read_ = nullptr;
  std::map<std::string, int> first_uses_;
  std::map<std::string, std::map<std::string, int>> calls_, call_counts_;
  std::map<std::string, double> nodes_;
  std::set<std::string> searched_, callers_;
};

}  // namespace

Inspection inspect(const FlatSource& source, std::size_t dimensions, std::istream& syntax_dump) {
  Inspector inspector(source, dimensions);
  read_declarations(syntax_dump, [&](Node node) { inspector.add_declaration(std::move(node)); });
  return inspector.finish();
}

}  // namespace dicemill
