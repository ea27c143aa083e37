#include "dicemill/run.hpp"

#include <utility>

#include "api/chosen_farm.hpp"
#include "common/base/error.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/results/formats.hpp"
#include "sampler/run/start.hpp"

namespace dicemill {
namespace {

LaunchOptions launch_options(Sampler& sampler, const RunOptions& options, const fs::path& program) {
  LaunchOptions launch{.farm = farm_of(options), .program = program, .sampler = &sampler};
  launch.devices.threads = options.threads;
  launch.devices.device = options.device;
  launch.on_progress = [&](const Progress&) { return options.keep_going(); };
  launch.tell = say;
  return launch;
}

/// As flags, so that they get the same checks.
JobOverrides overrides_of(const RunOptions& options) {
  const auto text = [](const auto& number, const char* unit = "") -> std::optional<std::string> {
    if (!number) return std::nullopt;
    return fmt::format("{}{}", *number, unit);
  };
  return {.rel_error = text(options.rel_error),
          .abs_error = text(options.abs_error),
          .samples = text(options.samples),
          .time_limit = text(options.time_limit_seconds, "s"),
          .set = options.set};
}

}  // namespace

Summary::Summary(std::shared_ptr<const JobResult> result) : result_(std::move(result)) {}

std::vector<Answer> Summary::answers() const {
  std::vector<Answer> answers;
  for (const Result& point : result_->points) {
    Answer& answer = answers.emplace_back(Answer{.status = std::string(name_of(point.status)),
                                                 .samples = point.samples,
                                                 .parameters = point.parameters,
                                                 .warnings = point.warnings});
    for (std::size_t i = 0; i < point.outputs.size(); ++i) {
      answer.estimates[point.names[i]] = {point.outputs[i].mean, point.outputs[i].error};
    }
  }
  return answers;
}

int Summary::exit_status() const { return exit_status_of(result_->status()); }

void Summary::print(std::ostream& out) const {
  write_table(out, *result_);
  for (const std::string& warning : warnings_of(*result_)) say("warning: " + warning);
}

void Summary::print_json(std::ostream& out) const { write_json(out, *result_); }

Summary run(const fs::path& job_file, Sampler& sampler, const RunOptions& options,
            const fs::path& program) {
  return Summary(std::make_shared<JobResult>(
      start_job(read_job_file(job_file, overrides_of(options)), {.path = options.run_file},
                launch_options(sampler, options, program))));
}

Summary resume(const fs::path& run_file, Sampler& sampler, const RunOptions& options,
               const fs::path& program) {
  if (!options.set.empty() || !options.run_file.empty()) {
    throw InputError("a resumed run keeps its job and its file; drop `set` and `run_file`");
  }
  Goal changes;
  override_goal(changes, overrides_of(options));
  return Summary(std::make_shared<JobResult>(
      resume_job(run_file, changes, launch_options(sampler, options, program))));
}

}  // namespace dicemill
