#include "sampler/rounds/span_recorder.hpp"

#include <algorithm>
#include <utility>

namespace dicemill {
namespace {

/// A device that a new broker sees so soon was there all along, looking for it.
constexpr double seconds_to_find_broker = 10;
/// Within a round, a device's spans are joined up to this share of the run so far.
constexpr double span_share_of_run = 0.005;

}  // namespace

void SpanRecorder::begin_round(RoundKey round, bool is_repeat) {
  next_ = {round, is_repeat ? TimeKind::duplicated : TimeKind::computing};
}

void SpanRecorder::take_back(RoundKey first) {
  const auto is_dropped = [&](RoundKey key) {
    return key.point == first.point && key.round >= first.round;
  };
  for (auto& [batch, purpose] : batches_) {
    if (is_dropped(purpose.round)) purpose.work = TimeKind::lost;
  }
  for (auto& [device, last] : last_spans_) {
    if (!is_dropped(last.span.round)) continue;
    Times& seconds = last.span.seconds;
    seconds[TimeKind::lost] += std::exchange(seconds[TimeKind::computing], 0);
  }
}

void SpanRecorder::add(const TimeReport& sheet) {
  if (sheet.opened != opened_) begin_session(sheet);
  for (const wire::TimeSpan& told : sheet.spent.spans) add(told);
}

// Our own clock only bridges the time for which no broker kept account.
void SpanRecorder::begin_session(const TimeReport& sheet) {
  const double by_our_clock = opened_ ? session_begin_ + in_seconds(sheet.opened - *opened_) : 0;
  session_begin_ = std::max(clock_, by_our_clock);
  opened_ = sheet.opened;
  ++session_;
  lowest_batch_ = std::max(highest_batch_, sheet.spent.job);
}

SpanRecorder::Purpose SpanRecorder::purpose_of(wire::BatchId batch) const {
  const auto found = batches_.lower_bound(std::max(batch, lowest_batch_));
  return found != batches_.end() ? found->second : next_;
}

void SpanRecorder::add(const wire::TimeSpan& told) {
  const Purpose purpose = purpose_of(told.batch);
  highest_batch_ = std::max(highest_batch_, told.batch);
  Span span{.device = {told.worker, told.device},
            .threads = told.threads,
            .round = purpose.round,
            .begin = session_begin_ + told.begin,
            .end = session_begin_ + std::max(told.end, told.begin),
            .held_up = told.held_up};
  std::copy_n(told.seconds.begin(), std::min(told.seconds.size(), time_kinds.size()),
              span.seconds.of.begin());
  span.seconds[purpose.work] += std::exchange(span.seconds[TimeKind::computing], 0);
  clock_ = std::max(clock_, span.end);

  const auto last = last_spans_.find(span.device);
  if (last != last_spans_.end() && !last->second.left && last->second.session + 1 == session_ &&
      told.begin < seconds_to_find_broker) {
    Span outage{span.device, span.threads, span.round, last->second.span.end, span.begin};
    outage.seconds[TimeKind::lost] = outage.end - outage.begin;
    if (outage.end > outage.begin) keep(outage, false);
  }
  keep(span, told.left);
}

void SpanRecorder::keep(const Span& span, bool left) {
  const auto [entry, is_new] = last_spans_.try_emplace(span.device);
  Span& last = entry->second.span;
  const bool joins = !is_new && last.round == span.round && last.end == span.begin &&
                     last.end - last.begin <= span.begin * span_share_of_run;
  if (joins) {
    last.end = span.end;
    last.seconds.add(span.seconds);
    last.held_up |= span.held_up;
  } else {
    last = span;
  }
  entry->second.session = session_;
  entry->second.left = left;
  keep_(last);
}

}  // namespace dicemill
