#pragma once

#include <deque>
#include <string>
#include <utility>

#include "sampler/run.hpp"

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
  void remember(const Progress& progress);
  [[nodiscard]] std::string describe(const Progress& progress) const;

  bool is_terminal_;
  bool is_drawn_ = false;
  bool is_replaying_ = false;
  double next_seconds_;
  /// Recent seconds and samples, so that the rate follows the pool as it changes.
  std::deque<std::pair<double, double>> history_ = {{0, 0}};
};

}  // namespace dicemill
