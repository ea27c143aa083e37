#pragma once

#include <optional>
#include <vector>

#include "cli/top/line.hpp"
#include "cli/top/view.hpp"

namespace dicemill::top {

/// Takes over the terminal, and gives it back as it was: at its end, and during Ctrl-Z. It hides
/// ncurses, whose macros have everyday names.
class Terminal {
 public:
  /// Throws an InputError unless standard input and output are a terminal.
  static void require();

  /// Throws an InputError if the terminal cannot hold a screen.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] Size size() const;
  /// Never waits. A new size counts as a key. Throws an Error if the terminal is gone.
  std::optional<Key> next_key();
  /// Sends only what has changed.
  void draw(const std::vector<Line>& lines);

 private:
  void* screen_ = nullptr;
  bool has_colours_ = false;
};

}  // namespace dicemill::top
