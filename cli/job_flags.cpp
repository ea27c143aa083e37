#include "cli/job_flags.hpp"

#include <iostream>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "cli/progress_line.hpp"
#include "sampler/farm_runner.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/result_formats.hpp"

namespace dicemill {
namespace {

std::function<JobOverrides()> declare_overrides(Flags& flags) {
  const auto& rel_error =
      flags.option("--rel-error", "X", "Stop when each error is at most X times its mean");
  const auto& abs_error = flags.option("--abs-error", "X", "Stop when each error is at most X");
  const auto& samples = flags.option("--samples", "N", "Spend at most N samples, such as 1e9");
  const auto& time_limit =
      flags.option("--time-limit", "TIME", "Stop after TIME, such as 90s or 8h");
  const auto& seed = flags.option("--seed", "N", "The seed of all randomness (default 1)");
  const auto& method =
      flags.option("--method", "NAME", fmt::format("{}", fmt::join(method_names(), ", ")));
  const auto& name = flags.option("--name", "NAME", "The job's name");
  const auto& set = flags.repeatable("--set", "TABLE.KEY=VALUE", "Change one key of the job");
  return [&] {
    return JobOverrides{rel_error, abs_error, samples, time_limit, seed, method, name, set};
  };
}

}  // namespace

JobFlags::JobFlags(Flags& flags)
    : overrides_(declare_overrides(flags)),
      json_(&flags.flag("--json", "Print the result as JSON")),
      farm_(flags),
      local_(&flags.flag("--local", "Run on this machine, even if DICEMILL_FARM is set")),
      devices_(flags) {}

std::optional<Token> JobFlags::farm() const {
  if (*local_ && farm_.given()) throw InputError("--local and --farm contradict; drop one");
  auto token = *local_ ? std::nullopt : farm_.find();
  if (token && devices_.options().any()) {
    throw InputError(
        "--threads, --device and --cpu-level are for this machine, and a farm's workers have their "
        "own; drop them, or add --local");
  }
  return token;
}

int JobFlags::run(const Job& job) const {
  RunHooks hooks;
  const std::optional<Token> token = farm();
  const DeviceOptions devices = devices_.options();
  ProgressLine line(job.model.outputs.front());

  const CompiledModel compiled(job.model);
  if (const auto& obstacle = compiled.cpu_only()) {
    if (devices.device == "opencl") {
      throw InputError("{}; OpenCL cannot run this model, so change that or drop --device opencl",
                       *obstacle);
    }
    line.say(fmt::format("note: {}; so this model runs on CPUs only", *obstacle));
  }

  StopSignals signals;
  hooks.on_progress = [&](const Progress& progress) {
    line.update(progress);
    return signals.take() == 0;
  };
  std::optional<PrivateFarm> own_farm;
  if (!token) own_farm.emplace(devices);
  const Result result = [&] {
    FarmRunner runner(job, compiled, token ? *token : own_farm->token(),
                      own_farm ? &*own_farm : nullptr, signals.descriptor(),
                      [&](const std::string& text) { line.say(text); });
    return run_job(job, *make_sampler(job.method), runner, hooks);
  }();

  line.erase();
  (*json_ ? write_json : write_table)(std::cout, job.model, result);
  if (!std::cout.flush()) throw_errno("write the result");
  for (const std::string& warning : result.warnings) line.say("warning: " + warning);
  return exit_status_of(result.status);
}

}  // namespace dicemill
