#include "dicemill/tasks.hpp"

#include <algorithm>
#include <deque>
#include <span>

#include "api/farm_options.hpp"
#include "common/base/clock.hpp"
#include "common/base/range_set.hpp"
#include "common/client/shipping.hpp"
#include "common/client/submission.hpp"
#include "common/protocol/transport/waiting.hpp"
#include "programs/call_command.hpp"
#include "programs/load.hpp"
#include "programs/runners/tasks_runner.hpp"
#include "programs/stream.hpp"

namespace dicemill {
namespace {

using std::chrono::milliseconds;

// A batch travels in parts of about this much at most.
constexpr std::size_t tasks_per_part = 1U << 16U;
constexpr std::size_t bytes_per_part = 16U << 20U;
constexpr milliseconds between_looks_at_farm{500};

/// What a user knows a task by.
struct TaskName {
  std::uint64_t batch = 0;
  std::uint64_t index = 0;
};

/// Tasks that are one batch to the farm: some of a user's batch, or several small ones.
struct TaskPart {
  [[nodiscard]] bool is_done() const { return done.size() == tasks.size(); }

  std::vector<TaskName> names;
  std::vector<std::string> tasks;
  std::uint64_t largest_range = tasks_per_part;
  RangeSet done;
};

std::span<std::string> first_part_of(std::span<std::string> tasks) {
  const std::size_t most = std::min(tasks.size(), tasks_per_part);
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < most && bytes < bytes_per_part;)
    bytes += tasks[count++].size();
  return tasks.first(count);
}

LocalVariant variant_for_tasks(const TaskProgram& program, const TaskOptions& options,
                               const fs::path& manifest) {
  if (!(options.timeout_seconds > 0)) throw InputError("`timeout_seconds` must be above 0");
  write_file(manifest, tasks_manifest(program.command, options.timeout_seconds));
  const auto placeholders = placeholders_in(program.command);
  LocalVariant variant{program.needs, files_to_ship(program.folder, program.files)};
  variant.files[manifest_name] = manifest;
  const auto needs = [&](const char* tag) {
    return std::count(variant.needs.begin(), variant.needs.end(), tag) > 0;
  };
  const bool on_opencl =
      needs("opencl") || placeholders.contains("platform") || placeholders.contains("device");
  if (const char* kind = on_opencl ? "opencl" : "cpu"; !needs(kind)) {
    variant.needs.emplace_back(kind);
  }
  variant.per_core = !on_opencl && !placeholders.contains("threads");
  return variant;
}

JobNeeds needs_of_tasks(const LocalVariant& variant, const FarmAccess& access) {
  JobNeeds needs = JobNeeds::any_of({variant.needs}, "the tasks");
  needs.private_device = access.devices.device;
  return needs;
}

}  // namespace

class TaskFarm::Job {
 public:
  Job(std::shared_ptr<FarmAccess> access, const TaskProgram& program, TaskOptions options)
      : access_(std::move(access)),
        options_(std::move(options)),
        variant_(variant_for_tasks(program, options_, folder_.path() / manifest_name)),
        submission_(*access_, needs_of_tasks(variant_, *access_)) {
    open();
  }

  std::uint64_t submit(std::vector<std::string> tasks) {
    for (const std::string& task : tasks) {
      if (task.size() <= largest_served_bytes) continue;
      throw InputError("a task is larger than the limit of {} MiB; ship its data as a file",
                       largest_served_bytes >> 20U);
    }
    if (!ended_.empty()) throw Error("{}", ended_);
    pending_ += tasks.size();
    for (std::size_t index = 0; index < tasks.size();) {
      const auto some = first_part_of(std::span(tasks).subspan(index));
      TaskPart& part = parts_[client_.gather(id_, some)];
      for (std::string& task : some) {
        part.names.push_back({batches_, index++});
        part.tasks.push_back(std::move(task));
      }
    }
    return batches_++;
  }

  std::optional<TaskResult> next(milliseconds timeout, int wake) {
    const TimePoint start = Clock::now();
    while (ready_.empty()) {
      if (!ended_.empty()) throw Error("{}", ended_);
      if (pending_ == 0) return std::nullopt;
      const milliseconds left =
          std::max(timeout, {}) - std::chrono::floor<milliseconds>(Clock::now() - start);
      if (hear(std::clamp(left, {}, between_looks_at_farm), wake)) continue;
      if (left <= between_looks_at_farm || is_readable(wake)) return std::nullopt;
    }
    TaskResult result = std::move(ready_.front());
    ready_.pop_front();
    --pending_;
    return result;
  }

  [[nodiscard]] std::uint64_t pending() const { return pending_; }

  std::uint64_t slots() { return count_slots(client_.workers(), variant_); }

  void cancel(std::optional<std::uint64_t> batch) {
    const auto is_meant = [&](std::uint64_t number) { return number == batch.value_or(number); };
    pending_ -=
        std::erase_if(ready_, [&](const TaskResult& result) { return is_meant(result.batch); });
    std::vector<BatchId> touched;
    for (auto& [id, part] : parts_) {
      const std::uint64_t before = part.done.size();
      for (std::uint64_t item = 0; item < part.names.size(); ++item) {
        if (is_meant(part.names[item].batch)) part.done.add({item, item + 1});
      }
      pending_ -= part.done.size() - before;
      if (part.done.size() > before) touched.push_back(id);
    }
    // Tasks of other batches may have travelled with them.
    for (const BatchId id : touched) {
      client_.cancel_batch(id_, id);
      TaskPart rest = std::move(parts_.extract(id).mapped());
      if (!rest.is_done()) send(std::move(rest));
    }
  }

  void hint(const Channels& channels) {
    client_.hint(id_, channels, HintSource::code);
    options_.channels = channels;
  }

 private:
  /// False if nothing came.
  bool hear(milliseconds timeout, int wake) {
    std::optional<FarmEvent> event;
    try {
      event = submission_.next(timeout, wake);
    } catch (const Error& error) {
      ended_ = error.what();
      throw;
    }
    if (!event) return false;
    if (const auto* result = std::get_if<RangeResult>(&*event)) handle(*result);
    if (const auto* failure = std::get_if<ItemFailed>(&*event)) handle(*failure);
    if (std::holds_alternative<JobCancelled>(*event))
      ended_ = fmt::format("someone has cancelled the job '{}'", options_.name);
    return true;
  }

  void open() {
    id_ = client_.open_job(options_.name, {.retries = options_.retries});
    hint(options_.channels);
    client_.add_variant(id_, variant_);
  }

  void send(TaskPart part) {
    const BatchId id = client_.submit(
        id_, {"", part.tasks.size(), part.largest_range, part.done.ranges(), part.tasks});
    parts_.emplace(id, std::move(part));
  }

  void mark_done(BatchId id, Range range) {
    TaskPart& part = parts_.at(id);
    part.done.add(range);
    if (part.is_done()) parts_.erase(id);
  }

  void handle(const RangeResult& result) {
    TaskPart& part = parts_.at(result.batch);
    std::string_view answers = result.result;
    Range rest = result.range;
    for (; rest.size() > 0; ++rest.begin) {
      const auto answer = take_message(answers);
      if (!answer) break;
      const TaskName name = part.names[rest.begin];
      ready_.push_back({name.batch, name.index, std::string(*answer), "", result.worker});
    }
    if (rest.size() > 0) {  // their answers did not fit
      TaskPart again;
      again.largest_range = std::max<std::uint64_t>(rest.begin - result.range.begin, 1);
      for (; rest.size() > 0; ++rest.begin) {
        again.names.push_back(part.names[rest.begin]);
        again.tasks.push_back(std::move(part.tasks[rest.begin]));
      }
      send(std::move(again));
    }
    mark_done(result.batch, result.range);
  }

  void handle(const ItemFailed& failed) {
    // Its batch may have been cancelled meanwhile.
    if (const auto part = parts_.find(failed.batch); part != parts_.end()) {
      const TaskName name = part->second.names.at(failed.item);
      ready_.push_back({name.batch, name.index, "",
                        fmt::format("on {} ({}): {}", failed.worker, failed.device, failed.cause),
                        failed.worker});
      mark_done(failed.batch, {failed.item, failed.item + 1});
    }
    // The farm has ended the job, so the other tasks go on in a new one.
    open();
    for (auto& [id, part] : std::exchange(parts_, {})) send(std::move(part));
  }

  std::shared_ptr<FarmAccess> access_;
  TaskOptions options_;
  TemporaryDirectory folder_;
  LocalVariant variant_;
  Submission submission_;
  Client& client_ = submission_.client();
  JobId id_ = 0;

  std::map<BatchId, TaskPart> parts_;
  std::deque<TaskResult> ready_;
  std::uint64_t batches_ = 0;
  std::uint64_t pending_ = 0;
  /// Why no more results will come.
  std::string ended_;
};

TaskFarm::TaskFarm(const TaskProgram& program, const TaskOptions& options, const fs::path& dicemill)
    : TaskFarm(
          access_for({options.farm, options.threads, options.device, "", options.tell, dicemill}),
          program, options) {}

TaskFarm::TaskFarm(std::shared_ptr<FarmAccess> access, const TaskProgram& program,
                   const TaskOptions& options)
    : job_(std::make_unique<Job>(std::move(access), program, options)) {}

TaskFarm::~TaskFarm() = default;

std::uint64_t TaskFarm::submit(std::vector<std::string> tasks) {
  return job_->submit(std::move(tasks));
}

std::optional<TaskResult> TaskFarm::next(milliseconds timeout, int wake) {
  return job_->next(timeout, wake);
}

std::uint64_t TaskFarm::slots() { return job_->slots(); }

std::uint64_t TaskFarm::pending() const { return job_->pending(); }

void TaskFarm::cancel(std::uint64_t batch) { job_->cancel(batch); }

void TaskFarm::cancel() { job_->cancel(std::nullopt); }

void TaskFarm::hint(const Channels& channels) { job_->hint(channels); }

}  // namespace dicemill
