#include "sampler/run/start.hpp"

#include <algorithm>
#include <future>
#include <memory>

#include "common/base/error.hpp"
#include "kernels/compiler/stages.hpp"
#include "kernels/device.hpp"
#include "sampler/calls/program_files.hpp"
#include "sampler/estimates/derived.hpp"
#include "sampler/job/goal.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/results/advice.hpp"
#include "sampler/rounds/model_rounds.hpp"
#include "sampler/rounds/program_rounds.hpp"
#include "sampler/run/job_run.hpp"
#include "sampler/store/points.hpp"
#include "sampler/store/run_file.hpp"

namespace dicemill {
namespace {

/// The method of a job whose sampler is a class in the caller's program.
constexpr const char* callers_method = "custom";

/// With nothing cached, this is the slowest step of a local run. If it fails, so will the real
/// build, which then says why.
std::future<void> get_ahead(const Job& job, const LaunchOptions& options) {
  if (options.farm || !job.model.programs.empty() || options.devices.device == "opencl") return {};
  return std::async(std::launch::async, [level = options.devices.cpu_level] {
    build_stages(find_cpu(level).tags.back());
  });
}

/// All that must work before a job's first sample: its code compiled, and a farm to run it.
class Workshop {
 public:
  Workshop(const Job& job, const SourceFiles& stored, const LaunchOptions& options,
           bool has_run_file)
      : head_start(get_ahead(job, options)),
        compiled(job.model.programs.empty() ? std::make_unique<CompiledModel>(job.model, stored)
                                            : nullptr),
        derived(job) {
    if (compiled) mention_cpu_only(options);
    const fs::path program = options.program.empty() ? own_program() : options.program;
    if (!options.farm) {
      own_farm_ = std::make_unique<PrivateFarm>(
          compiled ? options.devices : devices_for_programs(job.model, options.devices), program);
    }
    const Token& token = options.farm ? *options.farm : own_farm_->token();
    if (compiled) {
      runner_ = std::make_unique<ModelRounds>(job, *compiled, token, own_farm_.get(), program,
                                              options.wake, options.tell, has_run_file);
    } else {
      runner_ = std::make_unique<ProgramRounds>(job, token, own_farm_.get(), options.wake,
                                                options.tell, has_run_file);
    }
  }

  FarmRounds& runner() { return *runner_; }
  [[nodiscard]] SourceFiles sources() const {
    return compiled ? compiled->sources() : SourceFiles{};
  }

  const std::future<void> head_start;
  /// Null if the model is the user's own programs.
  const std::unique_ptr<const CompiledModel> compiled;
  const DerivedValues derived;

 private:
  void mention_cpu_only(const LaunchOptions& options) const {
    const auto& obstacle = compiled->cpu_only();
    if (!obstacle) return;
    if (options.devices.device == "opencl") {
      throw InputError("{}; OpenCL cannot run this model, so change that or drop --device opencl",
                       *obstacle);
    }
    options.tell(fmt::format("note: {}; so this model runs on CPUs only", *obstacle));
  }

  std::unique_ptr<PrivateFarm> own_farm_;
  std::unique_ptr<FarmRounds> runner_;
};

std::size_t count_open(const std::vector<Result>& points) {
  return static_cast<std::size_t>(std::count_if(
      points.begin(), points.end(), [](const Result& point) { return !point.is_final; }));
}

bool is_built_in(const Job& job, const LaunchOptions& options) {
  return options.sampler == nullptr && job.command.empty();
}

void mention_other_methods(const JobResult& all, RunFile& file, const Log& tell) {
  for (std::size_t i = 0; i < all.points.size(); ++i) {
    if (all.points[i].is_final) continue;
    if (file.load_epoch(i).value_or(Epoch{}).methods == methods_version) continue;
    tell(
        "note: this run was begun by a release with other methods; it goes on with new samples, "
        "and its estimate so far is pooled with theirs once they confirm it");
    return;
  }
}

/// Whatever ends the run, the work so far goes to the run file.
void run_and_keep(JobResult& all, Sampler& sampler, Workshop& workshop, RunFile& run_file,
                  const RunHooks& hooks, const LaunchOptions& options) {
  const Log& tell = options.tell;
  workshop.runner().record_spans(
      {run_file.load_clock(), [&](const Span& span) { run_file.save_span(span); }});
  try {
    run_open_points(all, {sampler, workshop.runner().backend(), workshop.derived, &run_file, hooks,
                          tell, is_built_in(all.job, options)});
  } catch (const std::exception&) {
    try {
      workshop.runner().finish_spans();
      if (run_file.has_new_rounds()) run_file.flush(tell);
    } catch (const Error&) {  // the first failure is the one to report
    }
    throw;
  }
  workshop.runner().finish_spans();
  run_file.flush(tell);
}

JobResult with_advice(JobResult all) {
  for (Result& point : all.points) advise(point, all.job.goal, all.run_file);
  return all;
}

}  // namespace

JobResult start_job(const Job& job, const RunFileChoice& run_file, const LaunchOptions& options) {
  const RunHooks hooks{options.on_progress};
  const std::unique_ptr<Sampler> made =
      options.sampler == nullptr ? make_sampler(job, options.tell) : nullptr;
  Sampler& sampler = made ? *made : *options.sampler;
  JobResult all{.job = job};
  if (!made) all.job.method = callers_method;
  all.job.goal = with_defaults(job.goal, sampler.ends_by_itself());
  for (std::size_t i = 0; i < count_points(job.sweep); ++i) {
    all.points.push_back(unstarted(all.job, i));
  }

  const bool has_run_file = !run_file.path.empty() || run_file.picks_name;
  Workshop workshop(all.job, {}, options, has_run_file);
  if (!has_run_file) {
    // If a device is found wrong, a local run does without this, and starts its point again.
    const auto scratch = options.farm ? std::make_unique<RunFile>() : nullptr;
    run_open_points(all, {sampler, workshop.runner().backend(), workshop.derived, scratch.get(),
                          hooks, options.tell});
    return with_advice(std::move(all));
  }
  all.job.program_files = hash_program_files(all.job);
  RunFile file(run_file.path, all.job, workshop.sources());
  all.run_file = file.path();
  try {
    run_and_keep(all, sampler, workshop, file, hooks, options);
  } catch (const InputError&) {
    if (!file.has_new_rounds()) fs::remove(file.path());
    throw;
  }
  return with_advice(std::move(all));
}

JobResult resume_job(const fs::path& run_file, const Goal& changes, const LaunchOptions& options) {
  const RunHooks hooks{options.on_progress};
  RunFile file(run_file);
  auto [stored_job, sources] = file.load_job();
  JobResult all{.job = std::move(stored_job), .run_file = run_file};
  Job& job = all.job;
  job.goal = raised(job.goal, changes);
  file.save_goal(job);
  if (changes.time_limit_seconds) job.goal.time_limit_seconds = changes.time_limit_seconds;
  const bool asks_for_more =
      changes.rel_error || changes.abs_error || changes.samples || changes.time_limit_seconds;

  for (std::size_t i = 0; i < count_points(job.sweep); ++i) {
    Result& point = all.points.emplace_back(file.load_result(i).value_or(unstarted(job, i)));
    point.parameters = values_at(job.sweep, i);
    // One that has used up its time goes on only if it is asked to.
    point.is_final |= point.status == Status::completed && !asks_for_more;
    if (!point.is_final) point.status = Status::interrupted;
  }
  if (count_open(all.points) == 0) return with_advice(std::move(all));

  check_program_files(job);
  if (job.method == callers_method && options.sampler == nullptr) {
    throw InputError("{} was begun by a program with a sampler of its own; resume it with that one",
                     run_file.string());
  }
  const std::unique_ptr<Sampler> made =
      options.sampler == nullptr ? make_sampler(job, options.tell) : nullptr;
  if (is_built_in(job, options)) mention_other_methods(all, file, options.tell);
  {
    Workshop workshop(job, sources, options, true);
    run_and_keep(all, made ? *made : *options.sampler, workshop, file, hooks, options);
  }
  return with_advice(std::move(all));
}

}  // namespace dicemill
