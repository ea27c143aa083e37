#include "kernels/compiler/analysis/counters.hpp"

#include <fmt/format.h>

#include "kernels/compiler/analysis/operations.hpp"

namespace dicemill {
namespace {

using Insertions = std::map<Position, std::string>;

bool is_labelled(const Node& node) {
  return node.kind == "LabelStmt" || node.kind == "CaseStmt" || node.kind == "DefaultStmt";
}

void count_block(const Node& block, Insertions& insertions);
void count_branch(const Node& statement, double more, Insertions& insertions);

/// Puts counters on the statements inside `root`, and returns the operations that are left over.
double count_inside(const Node& root, Insertions& insertions) {
  double operations = 0;
  walk(root, [&](const Node& node) {
    const std::vector<Node>& parts = node.children;
    if (node.kind == "CompoundStmt") {
      count_block(node, insertions);
    } else if (node.kind == "IfStmt") {
      operations += count_inside(parts.front(), insertions);
      for (std::size_t i = 1; i < parts.size(); ++i) count_branch(parts[i], 0, insertions);
    } else if (is_labelled(node)) {
      count_branch(parts.back(), 1, insertions);
    } else if (node.is_loop()) {
      const Node& body = node.kind == "DoStmt" ? parts.front() : parts.back();
      double each_trip = 1;
      for (const Node& part : parts) {
        const bool runs_once = node.kind == "ForStmt" && &part == &parts.front();
        if (&part != &body) (runs_once ? operations : each_trip) += count_inside(part, insertions);
      }
      count_branch(body, each_trip, insertions);
    } else {
      operations += operations_in(node);
      return true;
    }
    return false;
  });
  return operations;
}

void count_block(const Node& block, Insertions& insertions) {
  for (const Node& statement : block.children) {
    const double operations = count_inside(statement, insertions);
    if (operations > 0) insertions[statement.position] = fmt::format("dm_count({}); ", operations);
  }
}

/// For a place that takes a single statement, and that may be followed by an `else`.
void count_branch(const Node& statement, double more, Insertions& insertions) {
  const double operations = more + count_inside(statement, insertions);
  if (operations == 0) return;
  // Newer clangs allow a declaration after a label.
  const char* joint = statement.kind == "DeclStmt" ? "" : "else ";
  insertions[statement.position] = fmt::format("if (dm_count({})) {{}} {}", operations, joint);
}

}  // namespace

Insertions counters_for(const std::vector<Node>& declarations) {
  Insertions insertions;
  for (const Node& declaration : declarations) {
    const Node* body = body_of(declaration);
    if (body == nullptr || body->children.empty()) continue;
    count_block(*body, insertions);
    insertions[body->children.front().position].insert(0, "DM_COUNT_DEPTH; ");
  }
  return insertions;
}

}  // namespace dicemill
