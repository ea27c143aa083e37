#include "sampler/rounds/farm_rounds.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/protocol/messages.hpp"
#include "kernels/layout.hpp"
#include "sampler/run/forecast.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t comfortable_reply_bytes = 4 << 20;
/// No result waits longer than this for a broker that is stuck.
constexpr std::chrono::milliseconds patience_for_last_report{1000};

/// A range that is short enough whatever the strands' lengths, as those of boxes are uneven.
std::uint64_t range_over_any_strands(const Shape& shape, const Round& round) {
  // Few samples fill few bins. The reply would pass the protocol's limit only if each tallied in
  // sixty times as many as this.
  constexpr std::uint64_t tallies_per_sample = 255;
  const std::uint64_t few =
      comfortable_reply_bytes / ((shape.outputs + tallies_per_sample) * sizeof(SlotSum));
  const std::uint64_t strand_bytes = shape.slots * sizeof(SlotSum);
  if (3 * strand_bytes > wire::largest_blob) return few;

  // No longer than any run of this many strands, it touches at most one more.
  const std::size_t run = std::max<std::size_t>(comfortable_reply_bytes / strand_bytes, 1);
  std::uint64_t shortest = round.samples();
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < round.strands.size(); ++i) {
    length += round.strands[i].samples - (i >= run ? round.strands[i - run].samples : 0);
    if (i + 1 >= run) shortest = std::min(shortest, length);
  }
  return std::max(shortest, few);
}

/// The largest range whose reply stays small, or at least holds no more than two strands' sums.
std::uint64_t largest_range(const Shape& shape, const Round& round, bool lists_values) {
  if (lists_values) {
    return std::max<std::uint64_t>(comfortable_reply_bytes / (shape.outputs * sizeof(double)), 1);
  }
  const std::uint64_t strands = comfortable_reply_bytes / (shape.slots * sizeof(SlotSum));
  if (strands >= round.strands.size()) return round.samples();
  // Ranges are aligned, so none this long straddles the start of a strand.
  std::uint64_t starts = 0;
  std::uint64_t start = 0;
  for (const Strand& strand : round.strands) starts |= std::exchange(start, start + strand.samples);
  if (starts == 0) return round.samples();
  return std::max(
      (std::uint64_t{1} << std::countr_zero(starts)) * std::max<std::uint64_t>(strands, 1),
      range_over_any_strands(shape, round));
}

}  // namespace

FarmRounds::FarmRounds(FarmAccess& access, const Job& job, JobRules rules, JobNeeds needs)
    : access_(access),
      model_(job.model),
      shape_(Layout(job.model).shape),
      rules_(std::move(rules)),
      name_(job.name),
      channels_(job.channels),
      needs_(std::move(needs)) {}

void FarmRounds::connect() {
  if (submission_) return;
  submission_ = std::make_unique<Submission>(access_, needs_);
  job_ = client().open_job(name_, rules_);
  if (channels_ != Channels{}) client().hint(job_, channels_, HintSource::job_file);
  add_variants();
}

void FarmRounds::start(const Round& round, const std::vector<Range>& done, RoundUse use) {
  cancel_rounds();
  add_round(round, done, use);
}

BatchId FarmRounds::add_round(const Round& round, const std::vector<Range>& done, RoundUse use) {
  connect();
  std::string payload = encode_round(round, use);
  const bool lists_values = round.wants_values || model_.samples_per_call > 0 || model_.is_solver();
  const BatchId batch =
      client().submit(job_, {.payload = payload,
                             .items = round.samples(),
                             .largest_range = std::min(largest_range(shape_, round, lists_values),
                                                       most_items_per_range()),
                             .done = done});
  OpenRound& open = open_[batch] = {round, round.samples()};
  for (const Range range : done) open.items_left -= range.size();
  note_round(batch, open, std::move(payload));
  if (span_recorder_) {
    span_recorder_->begin_round(use.key, use.is_repeat);
    span_recorder_->add_batch(batch);
  }
  return batch;
}

void FarmRounds::cancel_rounds() {
  for (const auto& [batch, open] : std::exchange(open_, {})) client().cancel_batch(job_, batch);
}

std::optional<Delivery> FarmRounds::next_of_any(std::chrono::milliseconds timeout, int wake) {
  connect();
  record_time({});
  auto event = submission_->next(timeout, wake);
  return event ? take(std::move(*event)) : std::nullopt;
}

std::optional<Delivery> FarmRounds::take(FarmEvent event) {
  if (auto* result = std::get_if<RangeResult>(&event)) {
    const auto open = open_.find(result->batch);
    if (open == open_.end()) return std::nullopt;
    Delivery delivery = deliver(open->second.round, std::move(*result));
    open->second.items_left -= delivery.range.size();
    if (open->second.items_left == 0) open_.erase(open);
    return delivery;
  }
  if (const auto* failure = std::get_if<ItemFailed>(&event)) {
    is_over_ = true;
    const auto open = open_.find(failure->batch);
    if (open != open_.end()) throw Error("{}", describe(*failure, open->second.round));
    if (!open_.empty()) throw Error("the job failed on {}: {}", failure->worker, failure->cause);
  } else if (std::holds_alternative<JobCancelled>(event)) {
    is_over_ = is_cancelled_ = true;
    access_.tell("the job was cancelled on the farm (`dicemill cancel`)");
  }
  hear(event);
  return std::nullopt;
}

Delivery FarmRounds::delivery_of(RangeResult result) {
  return {result.range,
          std::move(result.result),
          std::move(result.worker),
          std::move(result.device),
          result.compute_seconds,
          result.batch};
}

void FarmRounds::catch_up() {
  if (!submission_) return;
  cancel_rounds();
  while (auto event = submission_->next({})) take(std::move(*event));
}

bool FarmRounds::is_still_open() {
  try {
    catch_up();
  } catch (const Error&) {
    return false;
  }
  return !is_over_;
}

void FarmRounds::tell_progress(const Progress& progress) {
  if (!access_.token || !submission_) return;  // nobody can watch a private farm
  client().tell_progress(job_, [&] { return outlook_of(progress); });
}

void FarmRounds::record_time(std::chrono::milliseconds patience) {
  if (!span_recorder_) return;
  for (const TimeReport& report : client().take_time_reports(patience)) span_recorder_->add(report);
}

void FarmRounds::finish_spans() {
  is_over_ = true;
  client().close_job(job_);
  record_time(patience_for_last_report);
  span_recorder_.reset();
}

}  // namespace dicemill
