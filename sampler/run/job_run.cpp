#include "sampler/run/job_run.hpp"

#include <map>
#include <set>

#include "common/base/error.hpp"
#include "sampler/audit/auditor.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/rounds/span_recorder.hpp"
#include "sampler/store/points.hpp"
#include "sampler/store/run_file.hpp"

namespace dicemill {
namespace {

std::string warning_of(const WrongDevice& wrong) {
  return wrong.finding + "; that device is set aside, and none of its work counts";
}

class JobRun {
 public:
  JobRun(JobResult& all, const JobMeans& means)
      : all_(all),
        means_(means),
        hooks_{[this](const Progress& progress) { return goes_on(progress); }, means.hooks.start} {
    for (std::size_t i = 0; i < all.points.size(); ++i) {
      if (!all.points[i].is_final) open_[i] = {};
    }
    if (means.run_file == nullptr || open_.empty()) return;
    for (const WrongDevice& wrong : means.run_file->load_set_aside()) {
      if (Audits* audits = means.backend.audits) audits->set_aside(wrong.device);
      means.tell("note: earlier in this run, " + warning_of(wrong));
      open_.begin()->second.push_back(warning_of(wrong));
    }
  }

  void run() {
    for (double now = 0; !open_.empty(); now = in_seconds(Clock::now() - hooks_.start)) {
      const std::size_t point = open_.begin()->first;
      try {
        run_one(point, now);
      } catch (const WrongDevice& wrong) {
        take_back(wrong, point);
        continue;
      }
      if (all_.points[point].status == Status::interrupted) return;
      open_.erase(point);
    }
  }

 private:
  /// After an interruption, a run that is taken back still replays, for its estimate.
  bool goes_on(const Progress& progress) {
    const bool is_wanted = means_.hooks.on_progress(progress);
    was_interrupted_ |= !is_wanted;
    return is_wanted && (!was_interrupted_ || progress.is_replaying || progress.is_auditing);
  }

  void run_one(std::size_t point, double now) {
    Job& job = all_.job;
    PointPlan plan{.derived = means_.derived,
                   .run_file = means_.run_file,
                   .index = point,
                   .is_built_in = means_.is_built_in,
                   .warnings = open_.at(point)};
    if (const auto limit = job.goal.time_limit_seconds) {
      plan.share_ends = now + (*limit - now) / static_cast<double>(open_.size());
    }
    set_parameters(job.model, values_at(job.sweep, point));
    all_.points[point] = run_point(job, means_.sampler, means_.backend, hooks_, plan);
  }

  void take_back(const WrongDevice& wrong, std::size_t current) {
    Audits& audits = *means_.backend.audits;
    const bool is_last = audits.is_last_to_blame(wrong.device);
    std::set<std::size_t> touched;
    if (RunFile* file = means_.run_file) {
      if (!is_last) file->save_set_aside(wrong);
      for (const auto& [point, round] : file->take_back(wrong.device, means_.tell)) {
        touched.insert(point);
        if (SpanRecorder* book = means_.backend.span_recorder()) book->take_back({point, round});
      }
    }
    if (is_last) {
      throw Error(
          "{}, and too few others agree with this machine; either those devices or this CPU are "
          "faulty, so try the run on others, or {}",
          wrong.finding, not_deterministic);
    }
    audits.set_aside(wrong.device);
    means_.tell(fmt::format(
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
  const JobMeans& means_;
  RunHooks hooks_;
  /// The points that are still to run, each with its warnings of wrong devices.
  std::map<std::size_t, std::vector<std::string>> open_;
  bool was_interrupted_ = false;
};

}  // namespace

void run_open_points(JobResult& all, const JobMeans& means) {
  const std::vector<Parameter> written = all.job.model.parameters;
  JobRun(all, means).run();
  all.job.model.parameters = written;
}

}  // namespace dicemill
