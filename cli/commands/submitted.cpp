// `submit`, `jobs`, `fetch` and `cancel`.
#include <fmt/chrono.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/flags/job_flags.hpp"
#include "cli/output/telemetry_json.hpp"
#include "cli/output/text_table.hpp"
#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"
#include "common/base/readable.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

constexpr int interrupted_status = 130;

/// `run` has these too. They are hidden here, and taken only to say where they belong.
void declare_flags_of_others(Flags& flags) {
  for (const char* name : {"--csv", "--differences", "--local"}) flags.flag(name, "");
  for (const char* name : {"--run-file", "--histograms", "--threads", "--device", "--cpu-level"})
    flags.option(name, "VALUE", "");
}

void refuse_flags_of_others(const Flags& flags) {
  for (const char* name : {"--csv", "--differences", "--run-file", "--histograms"}) {
    if (flags.saw(name))
      throw InputError("{} is for the result; give it to `dicemill fetch`", name);
  }
  for (const char* name : {"--local", "--threads", "--device", "--cpu-level"}) {
    if (flags.saw(name))
      throw InputError("{} is for a run on this machine; drop it, or use `dicemill run`", name);
  }
}

TextRow row_of(const SubmittedJob& job) {
  std::string state = job.state;
  if (job.has_ended() && job.is_fetched) state += ", fetched";
  for (const std::string& detail : {job.status, job.reason}) {
    if (!detail.empty()) state += ": " + detail;
  }
  const auto submitted = static_cast<std::time_t>(job.submitted);
  std::tm local{};
  localtime_r(&submitted, &local);
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  return {job.id,
          or_dash(job.name),
          or_dash(job.person),
          fmt::format("{:%F %R}", local),
          or_dash(job.summary),
          job.seconds_left ? readable_seconds(*job.seconds_left) : "-",
          state};
}

}  // namespace

CommandAction declare_submit(Flags& flags) {
  const auto& file = flags.positional("JOB.toml", "The job file");
  const auto overrides = declare_overrides(flags, JobFlags::Use::start);
  const auto& reuse =
      flags.option("--reuse", "RUNFILE", "Take a solver's calls from this earlier run");
  const auto& files =
      flags.repeatable("--file", "PATH", "Also send this file or folder, for a sampler command");
  const auto& json = flags.flag("--json", "Print the id as JSON");
  const FarmFlag farm(flags);
  declare_flags_of_others(flags);
  return [&, overrides, farm] {
    refuse_flags_of_others(flags);
    const FarmOptions options = farm.required_options(Role::submit);
    Job job = read_job_file(file, overrides());
    SubmitOptions submission{.reuse = reuse.value_or("")};
    for (const std::string& path : files)
      submission.files.push_back(fs::proximate(path, job.folder));
    StopSignals signals;
    submission.keep_going = [&] { return signals.take() == 0; };
    const std::string id = Farm(options).submit(std::move(job), submission);
    fmt::print("{}\n", json ? submitted_json(id) : id);
    return 0;
  };
}

CommandAction declare_jobs(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& mine = flags.flag("--mine", "List only your own");
  const auto& json = flags.flag("--json", "Print JSON");
  return [&, farm] {
    const auto jobs = Farm(farm.required_options(Role::submit)).jobs(mine);
    if (json) {
      fmt::print("{}\n", jobs_json(jobs));
      return 0;
    }
    std::vector<TextRow> rows = {{"ID", "JOB", "PERSON", "SUBMITTED", "ESTIMATE", "LEFT", "STATE"}};
    std::ranges::transform(jobs, std::back_inserter(rows), row_of);
    if (!jobs.empty()) print_table(std::move(rows));
    fmt::print("{}\n", count_by_state(jobs, "job"));
    return 0;
  };
}

CommandAction declare_fetch(Flags& flags) {
  const auto& id = flags.positional("ID", "What `submit` printed, such as j12");
  const auto& wait = flags.flag("--wait", "Follow the job to its end");
  const auto& run_file = flags.option("--run-file", "FILE", "Save the run in this new file");
  const ResultFlags result(flags);
  const FarmFlag farm(flags);
  return [&, result, farm] {
    result.check();
    if (run_file == "")
      throw InputError("--run-file is empty; name a file that does not exist yet");
    ProgressLine line;
    StopSignals signals;
    bool is_interrupted = false;
    FarmOptions options = farm.required_options(Role::submit);
    options.tell = [&](const std::string& text) { line.say(text); };
    const TimePoint start = Clock::now();
    const auto show_progress = [&](const SubmittedJob& job) {
      line.update(in_seconds(Clock::now() - start), [&] { return describe(job); });
    };
    const auto keep_going = [&] { return !(is_interrupted |= signals.take() != 0); };
    try {
      return result.show(
          Farm(options).fetch(id, {wait, run_file.value_or(""), show_progress, keep_going}), line);
    } catch (const Error& error) {
      if (!is_interrupted) throw;
      line.say(error.what());
      return interrupted_status;
    }
  };
}

CommandAction declare_cancel(Flags& flags) {
  const auto& job = flags.positional("JOB", "Its id in `jobs`, or its name or number in `status`");
  const auto& more = flags.positionals("MORE", "Further jobs");
  const FarmFlag farm(flags);
  return [&, farm] {
    Farm opened(farm.required_options(Role::submit));
    for (const std::string& each : Words{job} + more) {
      opened.cancel(each);
      fmt::print("cancelled {}\n", printable(each));
    }
    return 0;
  };
}

}  // namespace dicemill
