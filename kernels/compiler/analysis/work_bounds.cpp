#include "kernels/compiler/analysis/work_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "kernels/compiler/analysis/known_values.hpp"
#include "kernels/compiler/analysis/operations.hpp"
#include "kernels/portable/count/run.h"

namespace dicemill {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
/// Each call is followed anew, with its arguments, and helpers can multiply calls without limit.
constexpr int most_followed_calls = 4096;
/// Keeps products finite.
constexpr double most_least_operations = 1e30;

/// The bounds of a piece of code, and the ways in which it may be left early.
struct Work {
  double least = 0, most = 0;
  bool continues = false, breaks = false, returns = false;

  void add_exits(const Work& other) {
    continues |= other.continues;
    breaks |= other.breaks;
    returns |= other.returns;
  }
  void then(const Work& next) {
    if (!continues && !breaks && !returns) least += next.least;
    most += next.most;
    add_exits(next);
  }
};

Work either(Work a, const Work& b) {
  a.least = std::min(a.least, b.least);
  a.most = std::max(a.most, b.most);
  a.add_exits(b);
  return a;
}

/// A block that starts with fail_sample. Its sample does not count, so neither does its `return`.
bool ends_in_failure(const Node& node) {
  return node.kind == "CompoundStmt" && !node.children.empty() &&
         node.children.front().kind == "CallExpr" &&
         callee_of(node.children.front()) == "__dm_fail_sample";
}

/// A variable that a `for` loop's head moves steadily towards a limit.
struct LoopCounter {
  const Node* variable = nullptr;
  Interval values;
  Interval trips;
};

class WorkBounder {
 public:
  WorkBounder(const std::vector<Node>& declarations, KnownValues values)
      : values_(std::move(values)) {
    for (const Node& declaration : declarations) {
      if (body_of(declaration) != nullptr) functions_[declaration.name] = &declaration;
    }
  }

  Work of_model() { return of_function(*functions_.at("model")); }

 private:
  Work of(const Node& root) {
    Work work;
    walk(root, [&](const Node& node) {
      const double own = operations_in(node);
      work.then({own, own});
      values_.follow(node);
      const std::optional<Work> whole = of_control(node);
      if (whole) work.then(*whole);
      return !whole;
    });
    return work;
  }

  Work of_children(const Node& node) {
    Work work;
    for (const Node& child : node.children) work.then(of(child));
    return work;
  }

  /// Nothing for a node whose children simply run in turn.
  std::optional<Work> of_control(const Node& node) {
    const std::string& kind = node.kind;
    if (ends_in_failure(node)) return Work{};
    if (kind == "CallExpr") return of_call(node);
    if (kind == "IfStmt" || kind == "ConditionalOperator") return of_choice(node);
    if (node.is_loop()) return of_loop(node);
    if (kind == "ContinueStmt") return Work{.continues = true};
    if (kind == "BreakStmt") return Work{.breaks = true};
    if (kind.ends_with("GotoStmt")) return Work{.most = unbounded, .returns = true};
    if (kind == "ReturnStmt") {
      Work work = of_children(node);
      work.returns = true;
      return work;
    }
    if (node.symbol == "&&" || node.symbol == "||") {
      Work work = of(node.children.front());
      work.then(either(of(node.children.back()), {}));
      return work;
    }
    if (kind == "SwitchStmt") {
      Work work = either(of_children(node), {});
      work.breaks = false;
      return work;
    }
    return std::nullopt;
  }

  Work of_choice(const Node& node) {
    Work work = of(node.children.front());
    const Interval condition = values_.of(node.children.front());
    const auto branch = [&](std::size_t i) {
      return i < node.children.size() ? of(node.children[i]) : Work{};
    };
    if (condition.is_true() || condition.is_false()) {
      work.then(branch(condition.is_true() ? 1 : 2));
    } else {
      const Work first = branch(1);
      work.then(either(first, branch(2)));
    }
    return work;
  }

  Work of_call(const Node& call) {
    Work work = of_children(call);
    const std::string_view name = callee_of(call);
    if (const auto found = functions_.find(name); found != functions_.end()) {
      const Node& function = *found->second;
      for (std::size_t i = 0;
           i + 1 < call.children.size() && function.children[i].kind == "ParmVarDecl"; ++i) {
        values_.pass(function.children[i], values_.of(call.children[i + 1]));
      }
      work.then(of_function(function));
    } else if (name == "memset" || name == "memcpy" || name == "memmove") {
      const Interval bytes = values_.of(call.children.back());
      work.then({0, std::max(bytes.high, 0.0) / DM_BYTES_PER_OPERATION});
    } else if (name.empty()) {
      work.most = unbounded;
    }
    return work;
  }

  Work of_function(const Node& function) {
    if (++followed_calls_ > most_followed_calls || !callers_.insert(&function).second) {
      return {0, unbounded};
    }
    const Work work = of(*body_of(function));
    callers_.erase(&function);
    return {work.least, work.most};
  }

  Work of_loop(const Node& loop) {
    const bool is_for = loop.kind == "ForStmt";
    Work work = is_for ? of(loop.children.front()) : Work{};
    Interval trips = {0, unbounded};
    if (loop.kind == "DoStmt" && values_.of(loop.children.back()).is_false()) trips = {1, 1};
    const auto counter = is_for ? find_counter(loop, loop.children.at(2)) : std::nullopt;
    if (counter) {
      trips = counter->trips;
      values_.assume(*counter->variable, counter->values);
    }
    Work trip = {1, 1};
    for (std::size_t i = is_for ? 1 : 0; i < loop.children.size(); ++i)
      trip.then(of(loop.children[i]));
    if (counter) values_.assume(*counter->variable, {});

    if (trip.breaks || trip.returns) trips.low = std::min(trips.low, 1.0);
    if (trips.high == 0) return work;
    work.then({.least = std::min(trips.low * trip.least, most_least_operations),
               .most = trips.high * trip.most,
               .returns = trip.returns});
    return work;
  }

  [[nodiscard]] std::optional<LoopCounter> find_counter(const Node& loop,
                                                        const Node& condition) const {
    const Node& test = unwrapped(condition);
    const std::string_view symbol = test.symbol;
    if (symbol == "&&") {
      auto counter = find_counter(loop, test.children.front());
      if (!counter) counter = find_counter(loop, test.children.back());
      if (counter) counter->trips.low = 0;
      return counter;
    }
    const bool rises = symbol == "<" || symbol == "<=";
    if (!rises && symbol != ">" && symbol != ">=") return std::nullopt;
    const Node& variable = unwrapped(test.children.front());
    if (variable.kind != "DeclRefExpr" || count_writes(loop.children.at(3))[variable.id] != 1 ||
        count_writes(loop.children.back()).contains(variable.id)) {
      return std::nullopt;
    }

    const Interval start = start_of(variable, loop.children.front());
    const Interval limit = values_.of(test.children.back());
    const Interval change = step_of(variable, loop.children.at(3));
    const Interval step = rises ? change : Interval{-change.high, -change.low};
    const Interval first = rises ? start : limit;
    const Interval last = rises ? limit : start;
    if (!(step.low > 0) || !std::isfinite(last.high - first.low)) return std::nullopt;
    const auto trips = [&](double distance, double stride) {
      if (distance < 0) return 0.0;
      return symbol.ends_with('=') ? std::floor(distance / stride) + 1
                                   : std::ceil(distance / stride);
    };
    return LoopCounter{
        .variable = &variable,
        .values = {first.low, std::max(first.low, last.high)},
        .trips = {trips(last.low - first.high, step.high), trips(last.high - first.low, step.low)}};
  }

  [[nodiscard]] Interval start_of(const Node& variable, const Node& head) const {
    Interval start;
    walk(head, [&](const Node& node) {
      if (node.children.empty()) return false;
      if (node.kind == "VarDecl" && node.id == variable.id)
        start = values_.of(node.children.front());
      if (node.symbol == "=" && node.children.front().id == variable.id)
        start = values_.of(node.children.back());
      return true;
    });
    return start;
  }

  [[nodiscard]] Interval step_of(const Node& variable, const Node& head) const {
    Interval step;
    walk(head, [&](const Node& node) {
      const std::string_view symbol = node.symbol;
      if (!symbol.empty() && node.children.front().id == variable.id) {
        if (symbol == "++" || symbol == "--") step = {1, 1};
        if (symbol == "+=" || symbol == "-=") step = values_.of(node.children.back());
        if (symbol.starts_with('-')) step = {-step.high, -step.low};
      }
      return symbol == ",";
    });
    return step;
  }

  KnownValues values_;
  std::map<std::string_view, const Node*> functions_;
  std::set<const Node*> callers_;
  int followed_calls_ = 0;
};

}  // namespace

WorkBounds bound_work(const std::vector<Node>& declarations, const Model& model,
                      const std::vector<double>& parameters) {
  const Work work =
      WorkBounder(declarations, KnownValues(declarations, model, parameters)).of_model();
  return {work.least, work.most};
}

}  // namespace dicemill
