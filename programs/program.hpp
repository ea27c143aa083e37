#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/process.hpp"
#include "programs/workplace.hpp"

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
    /// What become its descriptors 3, 4, ... Its standard input is empty.
    std::vector<int> descriptors;
    /// They get all that it prints, during `wait`.
    Sink on_out;
    Sink on_err;
    /// Without it, none of our own environment is added.
    bool inherits_environment = true;
  };
  enum class Wake { ready, ended, timed_out };

  /// Throws a CannotStart.
  Program(const Workplace& place, Setup setup);

  /// Until the descriptor has one of these poll events, or else the program has ended or the time
  /// is up. Throws a RangeCancelled if the workplace says so.
  Wake wait(TimeLimit& limit, int descriptor = -1, short events = 0);
  /// Ends it if need be, and takes the rest of what it printed.
  Exit finish();

  /// "`./sim --n 5` WHAT; its standard error ended: ..."
  [[nodiscard]] std::string describe(std::string_view what) const;

 private:
  Command command(const Workplace& place) const;
  /// False if there was nothing to read.
  bool read_from(const Pipe& pipe);

  Setup setup_;
  int cancel_;
  Pipe out_;
  Pipe err_;
  std::optional<Child> child_;
  Descriptor ending_;
  std::string last_errors_;
};

/// As a shell would take it back, and cut short if it is long.
std::string command_text(const std::vector<std::string>& arguments);

}  // namespace dicemill
