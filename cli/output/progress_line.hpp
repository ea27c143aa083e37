#pragma once

#include <functional>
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
  /// `seconds` count from the start, and `text` is asked only when a line is due.
  void update(double seconds, const std::function<std::string()>& text);
  /// Prints a message that stays.
  void say(const std::string& text);
  void erase();

 private:
  bool is_terminal_;
  bool is_drawn_ = false;
  double next_seconds_;
};

}  // namespace dicemill
