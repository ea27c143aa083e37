#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "common/base/clock.hpp"
#include "common/base/os/process.hpp"
#include "common/base/range.hpp"
#include "kernels/compiled_model.hpp"

namespace dicemill {

/// This machine's CPU, computing one range at a time in the background. It is a child process
/// (`dicemill local executor`), since a model may crash.
class LocalExecutor {
 public:
  struct Answer {
    /// Nothing if the range could not be computed.
    std::optional<std::string> reply;
    /// Why not.
    std::string trouble;
    /// Without the time to build and load the model.
    double seconds = 0;
  };

  /// The model must outlive this. `program` is `dicemill`. Throws an Error if it cannot be started.
  LocalExecutor(const CompiledModel& compiled, const fs::path& program);

  /// The answer before must have been taken. One with a fault or no reply is the last.
  void ask(std::shared_ptr<const std::string> round, Range range);
  /// Waits no longer than `timeout`.
  std::optional<Answer> answer(Duration timeout);

 private:
  LocalExecutor(const CompiledModel& compiled, const fs::path& program, SocketPair sockets);
  void load();
  Answer compute(const std::shared_ptr<const std::string>& round, Range range);
  std::string hear();

  const CompiledModel& compiled_;
  Descriptor socket_;
  Capture printed_;
  /// What the child has. Null until it has loaded the model.
  std::shared_ptr<const std::string> round_;
  // The child is killed first, which ends the thread that waits for it.
  std::future<Answer> answer_;
  Child child_;
};

// An local executor and its child speak in strings, each after its length. The child gets the paths
// of the shape, the code and the data, and answers with an empty string. Then, again and again, it
// gets a round (empty: the same as before) and a range's two ends in decimal, and answers with the
// reply.

/// If the other end is gone, reading will tell.
void send_string(int socket, std::string_view bytes);
/// Nothing at the end of the stream.
std::optional<std::string> receive_string(int socket);

}  // namespace dicemill
