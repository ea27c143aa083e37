#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/os/process.hpp"
#include "programs/process/command_table.hpp"
#include "programs/program_context.hpp"

namespace dicemill {

/// Counts down the time in which this process may run, and so not that of a pause.
class TimeLimit {
 public:
  /// Infinity is no limit.
  explicit TimeLimit(double seconds) : seconds_(seconds), left_(seconds) {}

  [[nodiscard]] double seconds() const { return seconds_; }
  /// How long to wait before asking again; nothing once the time is up.
  std::optional<Duration> next_wait();

 private:
  double seconds_;
  double left_;
  TimePoint asked_ = Clock::now();
};

/// Names the command, and why it cannot start.
class CannotStart : public Error {
 public:
  CannotStart(const std::string& message, int error_number)
      : Error("{}", message), number(error_number) {}
  /// As in errno.
  int number;
};

/// A user's program while it runs. Its end, and that of this object, ends its process group.
class Program {
 public:
  using Sink = std::function<void(std::string_view)>;
  struct Setup {
    std::vector<std::string> arguments;
    /// NAME=VALUE entries besides ours, and those that tell it its threads and device.
    std::vector<std::string> environment;
    /// Its descriptors 3 and 4 are the other end of `stream`. Its standard input is always empty.
    bool serves = false;
    /// They get all that it prints, during `wait` and `finish`, until one throws.
    Sink on_out;
    Sink on_err;
    /// The sinks keep it all, so it counts toward the program's memory.
    bool output_is_kept = false;
    /// Without it, none of our own environment is added.
    bool inherits_environment = true;
  };
  enum class Wake { ready, ended, timed_out };

  /// Waits if descriptors or processes have run out. Throws a CannotStart or a RangeCancelled.
  Program(const ProgramContext& place, Setup setup);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();  // NOLINT(bugprone-exception-escape)

  /// How many can run at once in this process, with so many descriptors.
  static std::uint64_t most_at_once(std::uint64_t descriptors);

  /// A socket, if it serves.
  [[nodiscard]] int stream() const { return stream_.get(); }

  /// Until the stream has one of these poll events, or else the program has ended or the time is
  /// up. Unless it serves, it has ended only once all its processes have closed its output, as for
  /// a shell's `$(...)`. Throws a RangeCancelled if the workplace says so.
  Wake wait(TimeLimit& limit, short events = 0);
  /// Whether its first process has ended, whatever that has left running.
  [[nodiscard]] bool has_exited() const { return child_.value().has_ended(); }
  /// If it has not ended, its group gets SIGTERM and the grace period. Then all that is left of the
  /// group is killed, and the rest of what it printed is taken.
  Exit finish();

  /// Once it is finished: why it was killed, if that was for a limit of the worker or the machine.
  [[nodiscard]] std::optional<std::string> why_killed() const;
  /// "`./sim --n 5` WHAT; its standard error ended: ...", with `why_killed` in place of WHAT.
  [[nodiscard]] std::string describe(std::string_view what) const;

 private:
  void start(const ProgramContext& place);
  [[nodiscard]] std::vector<std::string> environment(const ProgramContext& place) const;
  void terminate();
  /// Waits so long for output, and takes some. False if there was none.
  bool read_output(Duration patience);
  /// Takes the events that poll found on it.
  void read_from(Descriptor& pipe, short events);

  Setup setup_;
  int cancel_;
  CommandTable::Entry entry_;
  std::uint64_t oom_kills_before_ = 0;
  /// Each is closed at its end.
  Descriptor out_;
  Descriptor err_;
  Descriptor stream_;
  std::optional<Child> child_;
  /// Readable once the child has ended. It is opened when the pipes no longer tell of that.
  Descriptor ending_;
  bool has_ended_ = false;
  std::optional<TimeLimit> grace_;
  std::optional<Exit> exit_;
  std::string last_errors_;
};

/// As a shell would take it back, and cut short if it is long.
std::string command_text(const std::vector<std::string>& arguments);

}  // namespace dicemill
