#pragma once

#include <functional>
#include <map>
#include <optional>

#include "common/client/time_report.hpp"
#include "sampler/store/spans.hpp"

namespace dicemill {

/// Turns a broker's spans into a run's: on one clock through restarts, new jobs and resumes, by
/// rounds in place of batches, and few enough to keep.
class SpanRecorder {
 public:
  /// A span that is kept replaces the device's earlier one with the same beginning.
  using Keep = std::function<void(const Span&)>;

  /// The run's clock goes on from `clock` when the first job is opened.
  SpanRecorder(double clock, Keep keep) : clock_(clock), keep_(std::move(keep)) {}

  /// The next batches are this round, or `is_repeat`, what was done of it before the run stopped.
  void begin_round(RoundKey round, bool is_repeat = false);
  /// Numbers rise, those of jobs among them.
  void add_batch(wire::BatchId batch) { batches_[batch] = next_; }
  /// What was computed for this round and the point's later ones has been thrown away.
  void take_back(RoundKey first);

  void add(const TimeReport& sheet);

 private:
  struct Purpose {
    RoundKey round;
    /// What its computing counts as.
    TimeKind work = TimeKind::computing;
  };
  struct LastSpan {
    Span span;
    std::size_t session = 0;
    bool left = false;
  };

  void begin_session(const TimeReport& sheet);
  [[nodiscard]] Purpose purpose_of(wire::BatchId batch) const;
  void add(const wire::TimeSpan& told);
  void keep(const Span& span, bool left);

  /// The end of the latest span.
  double clock_;
  Keep keep_;
  Purpose next_;
  std::map<wire::BatchId, Purpose> batches_;
  std::map<DeviceName, LastSpan> last_spans_;

  // A session is one job's time with one broker.
  std::size_t session_ = 0;
  std::optional<TimePoint> opened_;
  double session_begin_ = 0;
  /// A new session does not know which batches are over.
  wire::BatchId lowest_batch_ = 0;
  wire::BatchId highest_batch_ = 0;
};

}  // namespace dicemill
