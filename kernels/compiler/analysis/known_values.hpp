#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "dicemill/model.hpp"
#include "kernels/compiler/analysis/syntax_tree.hpp"

namespace dicemill {

/// The values that something may have; by default, any.
struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool is_true() const { return low > 0 || high < 0; }
  [[nodiscard]] bool is_false() const { return low == 0 && high == 0; }
};

/// For each variable's id, the places under `root` that set it or take its address.
std::map<std::uint64_t, int> count_writes(const Node& root);

/// Constant propagation, with intervals: what constants and parameters tell of an expression.
class KnownValues {
 public:
  KnownValues(const std::vector<Node>& declarations, const Model& model,
              const std::vector<double>& parameters);

  [[nodiscard]] Interval of(const Node& expression) const { return evaluate(expression, 0); }

  /// Takes note of a declaration or an assignment. Only what is set in one place stays known.
  void follow(const Node& node);
  void pass(const Node& parameter, Interval argument);
  /// For a loop's counter, which the caller knows more of.
  void assume(const Node& variable, Interval value) { variables_[variable.id] = value; }

 private:
  [[nodiscard]] Interval evaluate(const Node& node, int depth) const;
  void set_once(std::uint64_t id, Interval value);

  std::map<std::uint64_t, int> writes_;
  std::map<std::uint64_t, Interval> variables_;
  std::map<std::string, Interval, std::less<>> parameters_, row_counts_;
};

}  // namespace dicemill
