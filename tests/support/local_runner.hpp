#pragma once

#include <memory>

#include "kernels/runner.hpp"
#include "sampler/round_runner.hpp"

namespace dicemill {

/// Runs rounds in this very process, with no farm: for tests and studies that make many runs.
class LocalRunner final : public RoundRunner {
 public:
  explicit LocalRunner(std::unique_ptr<Runner> runner) : runner_(std::move(runner)) {}

  void start(const Round& round) override {
    runner_->set_batch(encode(round));
    rest_ = {0, round.samples()};
  }

  std::optional<Delivery> next(std::chrono::milliseconds /*timeout*/) override {
    return Delivery{rest_, runner_->run(rest_).result, "local", "cpu"};
  }

 private:
  std::unique_ptr<Runner> runner_;
  Range rest_;
};

}  // namespace dicemill
