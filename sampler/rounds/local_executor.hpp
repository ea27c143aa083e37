#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "common/base/clock.hpp"
#include "common/base/os/process.hpp"
#include "common/base/range.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

/// This machine's CPU, computing one range at a time with no farm. It is a child process
/// (`dicemill local-executor`), since a model may crash, and needs signal handlers of its own.
class LocalExecutor {
 public:
  /// `program` is `dicemill`; 0 threads are all. Throws an Error if it cannot be started.
  LocalExecutor(const fs::path& program, unsigned threads);

  [[nodiscard]] bool has_model() const { return has_model_; }
  /// In place of any earlier model. Like `compute`, it throws an Error if the process has ended.
  void load(const VariantFiles& files);
  /// The encoded reply for a range of an encoded round, or of the last one if that is empty.
  /// Nothing if it takes longer than `patience`, after which this object is of no more use.
  std::optional<std::string> compute(std::string_view round, Range range,
                                     std::optional<std::chrono::milliseconds> patience = {});
  /// Makes a call that another thread is waiting in throw.
  void kill() const { child_.signal(SIGKILL); }

 private:
  LocalExecutor(const fs::path& program, unsigned threads, SocketPair sockets);
  std::string receive();

  Descriptor socket_;
  Capture printed_;
  Child child_;
  bool has_model_ = false;
};

}  // namespace dicemill
