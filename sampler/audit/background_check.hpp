#pragma once

#include <future>
#include <memory>

#include "kernels/compiled_model.hpp"
#include "sampler/rounds/local_executor.hpp"

namespace dicemill {

/// Computes one range at a time on this machine's CPU, while the run goes on.
class BackgroundCheck {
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
  BackgroundCheck(const CompiledModel& compiled, const fs::path& program)
      : compiled_(compiled), executor_(program, 0) {}
  BackgroundCheck(const BackgroundCheck&) = delete;
  BackgroundCheck& operator=(const BackgroundCheck&) = delete;
  ~BackgroundCheck() { executor_.kill(); }

  /// The answer before must have been taken. One with a fault or no reply is the last.
  void ask(std::shared_ptr<const std::string> round, Range range);
  /// Waits no longer than `timeout`.
  std::optional<Answer> answer(Duration timeout);

 private:
  Answer compute(const std::shared_ptr<const std::string>& round, Range range);

  const CompiledModel& compiled_;
  LocalExecutor executor_;
  /// The one that the executor has.
  std::shared_ptr<const std::string> round_;
  std::future<Answer> answer_;
};

}  // namespace dicemill
