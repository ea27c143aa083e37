#include "sampler/run/job_run.hpp"

#include <map>
#include <set>

#include "common/base/error.hpp"
#include "sampler/audit/auditor.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/rounds/round_request.hpp"
#include "sampler/rounds/span_recorder.hpp"
#include "sampler/run/forecast.hpp"
#include "sampler/run/parallel_points.hpp"
#include "sampler/store/points.hpp"
#include "sampler/store/run_file.hpp"

namespace dicemill {
namespace {

/// A sweep whose first point takes less time than this runs the others side by side.
constexpr double small_point_seconds = 1;
constexpr std::size_t fewest_points_side_by_side = 8;

std::string warning_of(const WrongDevice& wrong) {
  return wrong.finding + "; that device is set aside, and none of its work counts";
}

class JobRun {
 public:
  JobRun(JobResult& all, const JobContext& context)
      : all_(all),
        context_(context),
        hooks_{[this](const Progress& progress) { return goes_on(progress); }, context.start} {
    if (all.job.goal.time_limit_seconds) hooks_.clock = context.control.clock;
    for (std::size_t i = 0; i < all.points.size(); ++i) {
      if (!all.points[i].is_final) open_[i] = {};
    }
    if (context.run_file == nullptr || open_.empty()) return;
    for (const WrongDevice& wrong : context.run_file->load_set_aside()) {
      if (Audits* audits = context.backend.audits) audits->set_aside(wrong.device);
      context.tell("note: earlier in this run, " + warning_of(wrong));
      open_.begin()->second.push_back(warning_of(wrong));
    }
  }

  void run() {
    while (!open_.empty()) {
      try {
        if (std::exchange(goes_side_by_side_, false)) run_all_but_last();
        const std::size_t point = open_.begin()->first;
        const double begin = seconds();
        run_one(point, begin);
        if (all_.points[point].status == Status::interrupted) return;
        open_.erase(point);
        goes_side_by_side_ = seconds() - begin < small_point_seconds && may_go_side_by_side();
        latest_ = point;
      } catch (const WrongDevice& wrong) {
        take_back(wrong, open_.begin()->first);
      }
    }
  }

 private:
  [[nodiscard]] double seconds() const { return hooks_.seconds(); }

  /// After an interruption, a run that is taken back still replays, for its estimate.
  bool goes_on(Progress progress) {
    forecast_.complete(progress);
    context_.farm.tell_progress(progress);
    const RunControl& control = context_.control;
    const bool is_wanted =
        (!control.on_progress || control.on_progress(progress)) && !control.stop.stop_requested();
    was_interrupted_ |= !is_wanted;
    return is_wanted && (!was_interrupted_ || progress.is_replaying || progress.is_auditing);
  }

  /// A user's sampler need not be fit for threads, the checks on programs follow one point, and a
  /// time limit is shared out point by point.
  [[nodiscard]] bool may_go_side_by_side() const {
    return open_.size() >= fewest_points_side_by_side && !has_stopped_early_ &&
           context_.is_built_in && context_.backend.compiled != nullptr &&
           !all_.job.goal.time_limit_seconds && has_small_sums(all_.job.model);
  }

  /// The last is left to `run_one`, which waits for the audits of all.
  void run_all_but_last() {
    std::vector<std::size_t> points;
    for (const auto& [point, warnings] : open_) points.push_back(point);
    points.pop_back();
    const auto warnings = open_;
    Job pattern = all_.job;
    for (Table& table : pattern.model.tables) {
      // Only devices read the others.
      if (std::ranges::count(pattern.model.inputs, table.name, &Input::table) == 0)
        table.cells = std::vector<double>();
    }
    run_side_by_side(
        context_.farm, points,
        {.run =
             [&](std::size_t point, RoundSource& rounds, const std::function<bool()>& is_wanted) {
               Job job = pattern;
               PointPlan plan = plan_for(point, warnings.at(point));
               plan.side_by_side = points_at_once(points.size());
               set_parameters(job.model, values_at(job.sweep, point));
               return run_point(job, context_.sampler, {rounds, context_.backend.compiled},
                                {[&](const Progress&) { return is_wanted(); }, hooks_.start}, plan);
             },
         .finished =
             [this](std::size_t point, Result result) {
               all_.points[point] = std::move(result);
               open_.erase(point);
               latest_ = point;
             },
         .goes_on =
             [this] { return goes_on(latest_progress()) && !context_.farm.is_cancelled(); }});
    has_stopped_early_ = open_.size() > 1;
    if (has_stopped_early_ && context_.run_file != nullptr)
      context_.run_file->prepare_replay(context_.tell);
  }

  /// Of the point that ended last.
  [[nodiscard]] Progress latest_progress() const {
    const Result& latest = all_.points[latest_];
    return {.names = latest.names,
            .outputs = latest.outputs,
            .samples = latest.samples,
            .seconds = seconds(),
            .expected_samples = static_cast<double>(latest.samples),
            .point = all_.points.size() - open_.size(),
            .points = all_.points.size()};
  }

  [[nodiscard]] PointPlan plan_for(std::size_t point, std::vector<std::string> warnings) const {
    return {.derived = context_.derived,
            .run_file = context_.run_file,
            .index = point,
            .is_built_in = context_.is_built_in,
            .warnings = std::move(warnings)};
  }

  void run_one(std::size_t point, double now) {
    Job& job = all_.job;
    PointPlan plan = plan_for(point, open_.at(point));
    if (const auto limit = job.goal.time_limit_seconds) {
      plan.share_ends = now + (*limit - now) / static_cast<double>(open_.size());
    }
    set_parameters(job.model, values_at(job.sweep, point));
    all_.points[point] = run_point(job, context_.sampler, context_.backend, hooks_, plan);
  }

  void take_back(const WrongDevice& wrong, std::size_t current) {
    Audits& audits = *context_.backend.audits;
    const bool is_last = audits.is_last_to_blame(wrong.device);
    std::set<std::size_t> touched;
    if (RunFile* file = context_.run_file) {
      if (!is_last) file->save_set_aside(wrong);
      for (const auto& [point, round] : file->take_back(wrong.device, context_.tell)) {
        touched.insert(point);
        if (SpanRecorder* spans = context_.farm.span_recorder()) spans->take_back({point, round});
      }
    }
    if (is_last) {
      throw Error(
          "{}, and too few others agree with this machine; either those devices or this CPU are "
          "faulty, so try the run on others, or {}",
          wrong.finding, not_deterministic);
    }
    audits.set_aside(wrong.device);
    context_.tell(fmt::format(
        "{}; setting it aside, and going back to the first round that it touched", wrong.finding));
    touched.insert(current);
    for (std::size_t i = 0; i < all_.points.size(); ++i) {
      if (!touched.contains(i) && !all_.points[i].workers.contains(wrong.device)) continue;
      open_[i].push_back(warning_of(wrong));
      all_.points[i] = unstarted(all_.job, i);
      all_.points[i].warnings = open_[i];
    }
  }

  JobResult& all_;
  const JobContext& context_;
  RunHooks hooks_;
  /// The points that are still to run, each with its warnings of wrong devices.
  std::map<std::size_t, std::vector<std::string>> open_;
  bool was_interrupted_ = false;
  Forecast forecast_;
  bool goes_side_by_side_ = false;
  /// Running side by side was given up, and is not tried again.
  bool has_stopped_early_ = false;
  std::size_t latest_ = 0;
};

}  // namespace

void run_open_points(JobResult& all, const JobContext& context) {
  const std::vector<Parameter> written = all.job.model.parameters;
  JobRun(all, context).run();
  all.job.model.parameters = written;
}

}  // namespace dicemill
