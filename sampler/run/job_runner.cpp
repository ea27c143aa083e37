#include "sampler/run/job_runner.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "sampler/calls/program_files.hpp"
#include "sampler/job/goal.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/results/advice.hpp"
#include "sampler/run/job_run.hpp"
#include "sampler/run/loaded_model.hpp"
#include "sampler/samples/draw.hpp"
#include "sampler/samples/rows.hpp"
#include "sampler/store/points.hpp"
#include "sampler/store/run_file.hpp"

namespace dicemill {
namespace {

/// The method of a job whose sampler is a class in the caller's program.
constexpr const char* callers_method = "custom";

/// Each holds a process or a job on the farm. More stay only while threads use them all.
constexpr std::size_t most_idle_models = 8;

std::size_t count_open(const std::vector<Result>& points) {
  return static_cast<std::size_t>(std::count_if(
      points.begin(), points.end(), [](const Result& point) { return !point.is_final; }));
}

bool is_built_in(const Job& job, const RunControl& control) {
  return control.sampler == nullptr && job.command.empty();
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

/// The calls of an earlier run, for a job with the same solver.
Calls calls_to_reuse(const Job& job, const fs::path& path) {
  if (!job.model.is_solver())
    throw InputError("only a program whose command names inputs has calls to reuse; drop --reuse");
  const Job earlier = RunReader(path).job();
  if (earlier.model.programs != job.model.programs || earlier.model.outputs != job.model.outputs ||
      earlier.program_files != hash_program_files(job)) {
    throw InputError(
        "{} was run with another command, other files or other outputs, so its calls do not hold "
        "here; drop --reuse",
        path.string());
  }
  Database database(path, Database::Access::read);
  return read_calls(database, path);
}

/// Whatever ends the run, the work so far goes to the run file.
void run_and_keep(JobResult& all, const JobContext& context) {
  RunFile& file = *context.run_file;
  if (KnownCalls* calls = context.backend.calls) {
    for (const auto& [key, outputs] : calls->outputs) file.save_call(key, outputs);
    calls->outputs.merge(file.load_calls());
    calls->on_new = std::bind_front(&RunFile::save_call, &file);
    calls->on_poll = [&] { file.commit_calls_if_due(); };
  }
  context.farm.record_spans({file.load_clock(), [&](const Span& span) { file.save_span(span); }});
  try {
    run_open_points(all, context);
  } catch (const std::exception&) {
    try {
      context.farm.finish_spans();
      if (file.has_new_rounds()) file.flush(context.tell);
    } catch (const Error&) {  // the first failure is the one to report
    }
    throw;
  }
  context.farm.finish_spans();
  file.flush(context.tell);
}

void move_to_folder(Job& job, const fs::path& folder) {
  const auto in_folder = [&](const std::string& path) {
    return (job.folder / path).lexically_normal().lexically_relative(job.folder.lexically_normal());
  };
  for (ProgramVariant& program : job.model.programs) {
    for (std::string& name : program.files) name = in_folder(name);
  }
  for (std::string& word : job.command) {
    std::error_code missing;
    if (word.starts_with('/') && !in_folder(word).string().starts_with("..") &&
        fs::exists(folder / in_folder(word), missing)) {
      word = folder / in_folder(word);
    }
  }
  job.folder = folder;
}

/// A run may have been fetched to another machine. The files' hashes tell if these are its own.
void find_program_files(Job& job) {
  if (std::error_code unknown;
      !job.folder.empty() && !fs::exists(job.folder, unknown) && !job.model.programs.empty())
    move_to_folder(job, fs::current_path());
  check_program_files(job);
}

JobResult with_advice(JobResult all) {
  for (Result& point : all.points) advise(point, all.job.goal, all.run_file);
  return all;
}

}  // namespace

JobRunner::JobRunner(FarmAccess& access) : access_(access) {}

JobRunner::~JobRunner() = default;

std::unique_ptr<LoadedModel> JobRunner::load(const Job& job, const SourceFiles& stored,
                                             bool has_run_file) {
  std::unique_lock lock(mutex_);
  const auto take_first = [&](const auto& is_wanted) {
    std::unique_ptr<LoadedModel> model;
    if (const auto found = std::ranges::find_if(idle_, is_wanted); found != idle_.end()) {
      model = std::move(*found);
      idle_.erase(found);
    }
    return model;
  };
  if (auto known = take_first([&](const auto& model) { return model->fits(job, stored); }))
    return known;
  // So a loop over bounds or tables keeps one process, and leaves the other models loaded.
  auto earlier = take_first([&](const auto& model) { return model->resembles(job); });
  lock.unlock();
  return std::make_unique<LoadedModel>(access_, job, stored, has_run_file, std::move(earlier));
}

void JobRunner::keep(std::unique_ptr<LoadedModel> model) {
  model->farm().cancel_rounds();
  const std::lock_guard lock(mutex_);
  idle_.push_front(std::move(model));
  if (idle_.size() > most_idle_models) idle_.pop_back();
}

JobResult JobRunner::run(Job job, const RunControl& control) {
  const TimePoint start = Clock::now();
  const auto made = control.sampler == nullptr ? make_sampler(job, access_.tell) : nullptr;
  Sampler& sampler = made ? *made : *control.sampler;
  if (!made && (!job.model.statistics.empty() || !job.model.log_outputs.empty()))
    throw InputError(
        "statistics and log outputs need a built-in method; drop them, or your sampler");
  if (!made) job.method = callers_method;
  Calls reused = control.reuse.empty() ? Calls() : calls_to_reuse(job, control.reuse);
  job.goal = with_defaults(job.goal, sampler.ends_by_itself());
  JobResult all{.job = std::move(job)};
  for (std::size_t i = 0; i < count_points(all.job.sweep); ++i) {
    all.points.push_back(unstarted(all.job, i));
  }

  const bool has_run_file = !control.run_file.empty() || control.picks_run_file;
  auto model = load(all.job, {}, has_run_file);
  JobContext context{sampler,
                     model->begin_run(has_run_file),
                     model->farm(),
                     model->derived(),
                     nullptr,
                     control,
                     start,
                     access_.tell,
                     is_built_in(all.job, control)};
  if (KnownCalls* calls = context.backend.calls) calls->outputs = std::move(reused);
  if (has_run_file) {
    all.job.program_files = hash_program_files(all.job);
    RunFile file(control.run_file, all.job, model->sources());
    context.run_file = &file;
    all.run_file = file.path();
    try {
      run_and_keep(all, context);
    } catch (const InputError&) {
      if (!file.has_new_rounds()) fs::remove(file.path());
      throw;
    }
  } else {
    // If a device is found wrong, a local run does without this, and starts its point again.
    const auto scratch = access_.token ? std::make_unique<RunFile>() : nullptr;
    context.run_file = scratch.get();
    run_open_points(all, context);
    all.sources = model->sources();
  }
  if (all.job.model.programs.empty()) keep(std::move(model));
  return with_advice(std::move(all));
}

void JobRunner::pack(Job job, const fs::path& reuse, const fs::path& run_file,
                     const std::function<void(const Job&)>& send) {
  const Calls reused = reuse.empty() ? Calls() : calls_to_reuse(job, reuse);
  job.goal = with_defaults(job.goal, make_sampler(job, access_.tell)->ends_by_itself());
  const LoadedModel model(access_, job, {}, true);
  job.program_files = hash_program_files(job);
  {
    RunFile file(run_file, job, model.sources());
    for (const auto& [key, outputs] : reused) file.save_call(key, outputs);
    if (!reused.empty()) file.flush(access_.tell);
  }
  send(job);
}

void JobRunner::samples(const fs::path& run_file, const SampleRequest& request,
                        const std::function<void(const Samples&)>& take) {
  const RunReader reader(run_file);
  Job job = reader.job();
  check_request(job, request);
  find_program_files(job);
  auto model = load(job, reader.sources(), false);
  const Backend backend = model->begin_run(false);
  std::optional<RunFile> file;
  if (KnownCalls* calls = backend.calls) {
    Database database(run_file, Database::Access::read);
    calls->outputs = read_calls(database, run_file);
    calls->on_new = [&](const std::string& key, const std::vector<double>& outputs) {
      if (!file) {
        access_.tell(
            "note: the run's own calls are too few, so more are made, and stored with them");
        file.emplace(run_file);
      }
      file->save_call(key, outputs);
    };
    calls->on_poll = [&] {
      if (file) file->commit_calls_if_due();
    };
  }
  try {
    const auto rounds = std::bind_front(each_measuring_round, std::cref(reader), request.point);
    draw_samples(job, rounds, request, backend, take);
  } catch (const std::exception&) {
    if (file) file->flush(access_.tell);
    throw;
  }
  if (file) file->flush(access_.tell);
  if (job.model.programs.empty()) keep(std::move(model));
}

void JobRunner::samples(const JobResult& run, const SampleRequest& request,
                        const std::function<void(const Samples&)>& take) {
  check_request(run.job, request);
  const auto rounds = [&](const std::function<bool(Round)>& take_round) {
    if (const auto& last = run.points.at(request.point).proposal) take_round(*last);
  };
  auto model = load(run.job, run.sources, false);
  draw_samples(run.job, rounds, request, model->begin_run(false), take);
  if (run.job.model.programs.empty()) keep(std::move(model));
}

JobResult JobRunner::resume(const fs::path& run_file, const Goal& changes,
                            const RunControl& control) {
  const TimePoint start = Clock::now();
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

  if (control.folder.empty()) {
    find_program_files(job);
  } else {
    move_to_folder(job, control.folder);
  }
  if (job.method == callers_method && control.sampler == nullptr) {
    throw InputError("{} was begun by a program with a sampler of its own; resume it with that one",
                     run_file.string());
  }
  const auto made = control.sampler == nullptr ? make_sampler(job, access_.tell) : nullptr;
  if (is_built_in(job, control)) mention_other_methods(all, file, access_.tell);
  auto model = load(job, sources, true);
  run_and_keep(all,
               {made ? *made : *control.sampler, model->begin_run(true), model->farm(),
                model->derived(), &file, control, start, access_.tell, is_built_in(job, control)});
  if (job.model.programs.empty()) keep(std::move(model));
  return with_advice(std::move(all));
}

}  // namespace dicemill
