#pragma once

#include "common/base/os/process.hpp"
#include "service/relay.hpp"

namespace dicemill {

/// The sandboxed process that runs one submitted job. It ends with this object.
class JobProcess {
 public:
  struct Ending {
    /// The job's state and what goes with it. Nothing if the process was killed, or has crashed.
    std::optional<wire::KeptJob> outcome;
    /// Then, how it ended and the last of what it printed.
    std::string death;
  };

  /// The command is one that calls `run_submitted_job`.
  JobProcess(Command command, Network& network, const Token& token, const wire::KeptJob& job);
  JobProcess(const JobProcess&) = delete;
  JobProcess& operator=(const JobProcess&) = delete;
  ~JobProcess();

  /// Never waits long. Returns how the process has ended, once it has.
  std::optional<Ending> serve();
  void add_to(Waiting& waiting);
  /// Has the run store its work and end. One that does not is soon killed.
  void stop();
  [[nodiscard]] TimePoint started() const { return started_; }

 private:
  JobProcess(Command command, Network& network, const Token& token, const wire::KeptJob& job,
             SocketPair relayed);
  Ending ending();
  void kill();

  Capture outcome_;
  Pipe printing_;
  SocketPair supervisor_;
  Relay relay_;
  Child child_;
  std::string printed_;
  /// Why its supervisor has ended it.
  std::string bound_passed_;
  TimePoint started_ = Clock::now();
  TimePoint kill_at_ = TimePoint::max();
};

}  // namespace dicemill
