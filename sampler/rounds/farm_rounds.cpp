#include "sampler/rounds/farm_rounds.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/protocol/messages.hpp"
#include "kernels/layout.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t comfortable_reply_bytes = 4 << 20;
/// No result waits longer than this for a broker that is stuck.
constexpr std::chrono::milliseconds patience_for_last_sheet{1000};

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

FarmRounds::FarmRounds(const Job& job, const JobRules& rules, const Token& token,
                       PrivateFarm* own_farm, int wake, Log tell)
    : model_(job.model),
      shape_(Layout(job.model).shape),
      own_farm_(own_farm),
      tell_(std::move(tell)),
      rules_(rules),
      client_(token),
      name_(job.name),
      channels_(job.channels),
      wake_(wake) {
  open_job();
}

void FarmRounds::start(const Round& round, const std::vector<Range>& done) {
  if (is_cancelled_) return;
  // The farm would finish an abandoned round first; only closing its job drops it.
  if (done_.size() < items_ || is_stale_) reopen_job();
  round_ = &round;
  items_ = round.samples();
  done_ = {};
  for (const Range range : done) done_.add(range);
  submit_round();
}

void FarmRounds::open_job() {
  job_ = client_.open_job(name_, rules_);
  if (channels_ != Channels{}) client_.hint(job_, channels_, HintSource::job_file);
}

void FarmRounds::tell_progress(const Progress& progress) {
  if (own_farm_ != nullptr) return;  // nobody can watch that one
  forecast_.observe(progress);
  client_.tell_progress(job_, [&] { return forecast_.outlook(progress); });
}

void FarmRounds::reopen_job() {
  client_.close_job(job_);
  open_job();
  is_stale_ = false;
  equip_job();
}

void FarmRounds::submit(const std::string& payload, bool lists_values) {
  batch_ = client_.submit(job_, {.payload = payload,
                                 .items = items_,
                                 .largest_range = largest_range(shape_, *round_, lists_values),
                                 .done = done_.ranges()});
  if (span_recorder_) span_recorder_->add_batch(batch_);
}

std::optional<FarmEvent> FarmRounds::next_event(std::chrono::milliseconds timeout) {
  keep_time({});
  auto event = client_.next(timeout, wake_);
  if (!event && own_farm_ != nullptr) own_farm_->check_alive();
  return event;
}

void FarmRounds::keep_time(std::chrono::milliseconds patience) {
  if (!span_recorder_) return;
  for (const TimeReport& sheet : client_.take_time_reports(patience)) span_recorder_->add(sheet);
}

void FarmRounds::finish_spans() {
  client_.close_job(job_);
  keep_time(patience_for_last_sheet);
  span_recorder_.reset();
}

RangeResult* FarmRounds::take_result(FarmEvent& event) {
  auto* done = std::get_if<RangeResult>(&event);
  if (done == nullptr || done->job != job_ || done->batch != batch_) return nullptr;
  done_.add(done->range);
  return done;
}

void FarmRounds::handle(const JobCancelled& /*cancelled*/) {
  is_cancelled_ = true;
  tell_("the job was cancelled on the farm (`dicemill cancel`)");
}

}  // namespace dicemill
