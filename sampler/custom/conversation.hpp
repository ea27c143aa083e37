#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/process.hpp"

namespace dicemill {

/// A program that is talked to in lines, without ever blocking on it. It gets no farm's token, and
/// it ends, with all that it started, when this object does.
class Conversation {
 public:
  /// Throws an Error if the program cannot be started.
  Conversation(const std::vector<std::string>& command, const fs::path& folder);

  /// Queues a line, which `hear` passes on as fast as the program reads.
  void say(std::string_view line);

  /// The next line, or nothing if none is whole after a short wait.
  std::optional<std::string> hear();

  /// What it has printed since its last whole line.
  [[nodiscard]] const std::string& unfinished_line() const { return heard_; }

  /// Whether it can print no more, and all its lines have been taken.
  [[nodiscard]] bool is_over() const { return is_closed_ && heard_.empty(); }

  /// Closes its input, and waits a moment. Nothing if it still runs then.
  std::optional<Exit> hang_up();

 private:
  void exchange();
  std::optional<std::string> take_line();
  [[nodiscard]] bool has_exited() const;

  /// We hold its read end too, so that no write raises SIGPIPE.
  Pipe input_;
  Pipe output_;
  Child child_;
  std::string unsent_;
  std::string heard_;
  /// This much of `heard_` holds no newline.
  std::size_t searched_ = 0;
  bool is_closed_ = false;
};

}  // namespace dicemill
