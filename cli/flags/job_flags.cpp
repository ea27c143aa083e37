#include "cli/flags/job_flags.hpp"

#include <fmt/ranges.h>

#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"

namespace dicemill {
namespace {

/// An option with no help is hidden.
std::string unless_resuming(JobFlags::Use use, const std::string& help) {
  return use == JobFlags::Use::resume ? "" : help;
}

}  // namespace

std::function<JobOverrides()> declare_overrides(Flags& flags, JobFlags::Use use) {
  const auto& rel_error =
      flags.option("--rel-error", "X", "Stop when each error is at most X times its mean");
  const auto& abs_error = flags.option("--abs-error", "X", "Stop when each error is at most X");
  const auto& samples = flags.option("--samples", "N", "Spend at most N samples, such as 1e9");
  const auto& time_limit =
      flags.option("--time-limit", "TIME", "Stop after TIME, such as 90s or 8h");
  const auto& seed =
      flags.option("--seed", "N", unless_resuming(use, "The seed of all randomness (default 1)"));
  const auto& method = flags.option(
      "--method", "NAME", unless_resuming(use, fmt::format("{}", fmt::join(method_names(), ", "))));
  const auto& name = flags.option("--name", "NAME", unless_resuming(use, "The job's name"));
  const auto& set = flags.repeatable("--set", "TABLE.KEY=VALUE",
                                     unless_resuming(use, "Change one key of the job"));
  return [&] {
    return JobOverrides{rel_error, abs_error, samples, time_limit, seed, method, name, set};
  };
}

JobFlags::JobFlags(Flags& flags, Use use)
    : overrides_(declare_overrides(flags, use)),
      run_file_(&flags.option("--run-file", "FILE",
                              unless_resuming(use, "Keep the run in this new file"))),
      reuse_(&flags.option("--reuse", "RUNFILE",
                           unless_resuming(use, "Take a solver's calls from this earlier run"))),
      result_(flags),
      farm_(flags),
      local_(&flags.flag("--local", "Run on this machine, even if DICEMILL_FARM is set")),
      devices_(flags) {}

int JobFlags::start(Job job, bool always_keeps_run_file) const {
  if (*run_file_ == "")
    throw InputError("--run-file is empty; name a file that does not exist yet");
  return run_and_print([&](Farm& farm, RunControl control) {
    control.run_file = run_file_->value_or("");
    control.reuse = reuse_->value_or("");
    control.picks_run_file = always_keeps_run_file;
    return farm.run(std::move(job), control);
  });
}

int JobFlags::resume(const fs::path& run_file) const {
  const JobOverrides given = overrides();
  for (const auto& [flag, is_given] : {std::pair{"--seed", given.seed.has_value()},
                                       {"--method", given.method.has_value()},
                                       {"--name", given.name.has_value()},
                                       {"--set", !given.set.empty()},
                                       {"--run-file", run_file_->has_value()},
                                       {"--reuse", reuse_->has_value()}}) {
    if (!is_given) continue;
    throw InputError(
        "{} would change the run, and resume takes only a tighter --rel-error or --abs-error, more "
        "--samples, and a --time-limit; drop it, or start a new run, which can take a solver's "
        "calls from this one with --reuse",
        flag);
  }
  const Goal changes = goal_of(given);
  return run_and_print([&](Farm& farm, const RunControl& control) {
    return farm.resume(run_file, changes, control);
  });
}

int JobFlags::run_and_print(const std::function<JobResult(Farm&, RunControl)>& run) const {
  result_.check();
  FarmOptions options = farm_.options(*local_, devices_.options());
  ProgressLine line;
  StopSignals signals;
  options.tell = [&](const std::string& text) { line.say(text); };
  Farm farm(options);
  const JobResult all = run(farm, {.on_progress = [&](const Progress& progress) {
                              line.update(progress);
                              return signals.take() == 0;
                            }});
  return result_.show(all, line);
}

}  // namespace dicemill
