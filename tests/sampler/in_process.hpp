#pragma once

#include <functional>
#include <string>
#include <utility>

#include "kernels/compiled_model.hpp"
#include "kernels/device.hpp"
#include "sampler/run/run.hpp"
#include "tests/sampler/job_folder.hpp"
#include "tests/support/local_runner.hpp"

namespace dicemill {

/// A job whose model is loaded in this process, for any sampler to drive.
class LoadedJob {
 public:
  /// `model` is the text of model.c.
  explicit LoadedJob(std::string_view text, std::string_view model = "")
      : job(read(text, model)), compiled_(job.model), runner_(load(compiled_)) {}

  Result run(Sampler& sampler, const RunHooks& hooks = {}) {
    return run_job(job, sampler, {runner_, &compiled_}, hooks, DICEMILL_PROGRAM);
  }

  Result run(std::function<void(Session&)> steps) {
    struct Steps final : Sampler {
      std::function<void(Session&)> take;
      void run(Session& session) override { take(session); }
    } sampler;
    sampler.take = std::move(steps);
    return run(sampler);
  }

  JobFolder folder;
  Job job;

 private:
  [[nodiscard]] Job read(std::string_view text, std::string_view model) const {
    folder.write("model.c", model);
    return folder.read(text);
  }

  static std::unique_ptr<Runner> load(const CompiledModel& compiled) {
    return load_runner("cpu", 1, compiled.build(compiled.needs_for(find_cpu().tags).value()).files);
  }

  CompiledModel compiled_;
  LocalRunner runner_;
};

/// How many of its own errors an estimate lies from the truth.
inline double errors_off(const Estimate& estimate, double exact) {
  return std::fabs(estimate.mean - exact) / estimate.error.value_or(0);
}

}  // namespace dicemill
