#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string>

namespace dicemill {

/// Prints figures beside their targets.
class Report {
 public:
  void at_least(const std::string& what, double measured, double target) {
    add(what, measured, ">=", target, measured >= target);
  }
  void at_most(const std::string& what, double measured, double target) {
    add(what, measured, "<=", target, measured <= target);
  }
  void below(const std::string& what, double measured, double target) {
    add(what, measured, "<", target, measured < target);
  }
  /// Prints a figure that is not judged.
  static void aside(const std::string& what, double measured, const std::string& remark) {
    fmt::print("{:<56}{:>9.3g}   ({})\n", what, measured, remark);
  }
  [[nodiscard]] bool all_met() const { return all_met_; }

 private:
  void add(const std::string& what, double measured, const char* relation, double target,
           bool met) {
    fmt::print("{:<56}{:>9.3g}   target {} {:g}{}\n", what, measured, relation, target,
               met ? "" : "   MISSED");
    std::fflush(stdout);
    all_met_ &= met;
  }
  bool all_met_ = true;
};

}  // namespace dicemill
