#include "dicemill/run.hpp"

#include <utility>

#include "api/farm_options.hpp"

namespace dicemill {
namespace {

FarmOptions farm_options(const RunOptions& options, const fs::path& program) {
  return {.farm = options.farm,
          .threads = options.threads,
          .device = options.device,
          .program = program};
}

RunControl control_for(Sampler& sampler, const RunOptions& options) {
  return {.run_file = options.run_file, .sampler = &sampler, .on_progress = [&](const Progress&) {
            return options.keep_going();
          }};
}

Goal changed_goal(Goal goal, const RunOptions& options) {
  if (options.rel_error) goal.rel_error = options.rel_error;
  if (options.abs_error) goal.abs_error = options.abs_error;
  if (options.samples) goal.samples = options.samples;
  if (options.time_limit_seconds) goal.time_limit_seconds = options.time_limit_seconds;
  return goal;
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
  for (const std::string& warning : warnings_of(*result_)) say_on_stderr("warning: " + warning);
}

void Summary::print_json(std::ostream& out) const { write_json(out, *result_); }

Summary run(const fs::path& job_file, Sampler& sampler, const RunOptions& options,
            const fs::path& program) {
  Job job = read_job_file(job_file, {.set = options.set});
  job.goal = changed_goal(job.goal, options);
  return Summary(std::make_shared<JobResult>(
      Farm(farm_options(options, program)).run(std::move(job), control_for(sampler, options))));
}

Summary resume(const fs::path& run_file, Sampler& sampler, const RunOptions& options,
               const fs::path& program) {
  if (!options.set.empty() || !options.run_file.empty()) {
    throw InputError("a resumed run keeps its job and its file; drop `set` and `run_file`");
  }
  return Summary(std::make_shared<JobResult>(
      Farm(farm_options(options, program))
          .resume(run_file, changed_goal({}, options), control_for(sampler, options))));
}

}  // namespace dicemill
