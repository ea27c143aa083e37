#pragma once

#include <string>

#include "dicemill/progress.hpp"

namespace dicemill {

/// A run's progress on standard error: redrawn in place on a terminal, a line now and then
/// otherwise.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void update(const Progress& progress);
  /// Prints a message that stays.
  void say(const std::string& text);
  void erase();

 private:
  bool is_terminal_;
  bool is_drawn_ = false;
  double next_seconds_;
};

}  // namespace dicemill
