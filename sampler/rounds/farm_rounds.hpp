#pragma once

#include <string>
#include <vector>

#include "common/base/log.hpp"
#include "common/base/range_set.hpp"
#include "common/client/client.hpp"
#include "common/client/private_farm.hpp"
#include "dicemill/job.hpp"
#include "sampler/rounds/backend.hpp"
#include "sampler/rounds/span_recorder.hpp"
#include "sampler/run/forecast.hpp"

namespace dicemill {

/// What compiled models and programs share: a job on a farm, whose batches are rounds.
class FarmRounds : public RoundSource, public FarmJob {
 public:
  /// This, in each of its roles.
  virtual Backend backend() = 0;

  void start(const Round& round, const std::vector<Range>& done) override;
  [[nodiscard]] bool is_cancelled() const override { return is_cancelled_; }
  void tell_progress(const Progress& progress) override;
  SpanRecorder* span_recorder() override { return span_recorder_ ? &*span_recorder_ : nullptr; }

  /// For an accounted job, before its first round.
  void record_spans(SpanRecorder book) { span_recorder_ = std::move(book); }
  /// Ends the job, so that the book gets the last of its time.
  void finish_spans();

 protected:
  /// `own_farm` is the private farm that the token belongs to, or null. No other device will ever
  /// join that one, so there a job that fits none fails instead of waiting. `next` returns early
  /// when the descriptor `wake` is readable.
  FarmRounds(const Job& job, const JobRules& rules, const Token& token, PrivateFarm* own_farm,
             int wake, Log tell);

  /// Gives the variants to a job that was opened again.
  virtual void equip_job() = 0;
  virtual void submit_round() = 0;

  void reopen_job();
  /// What is left of the round. `lists_values` if replies have numbers for each item.
  void submit(const std::string& payload, bool lists_values);
  std::optional<FarmEvent> next_event(std::chrono::milliseconds timeout);
  /// Null unless the event is a part of the round, which then counts as done.
  RangeResult* take_result(FarmEvent& event);

  void handle(const JobCancelled& cancelled);
  void handle(const Notice& notice) const { tell_(notice.text); }
  void handle(const RangeResult& /*stale*/) const {}
  void handle(const JobHalted& /*never*/) const {}

  const Model& model_;
  Shape shape_;
  PrivateFarm* own_farm_;
  Log tell_;
  JobRules rules_;
  Client client_;
  JobId job_ = 0;
  BatchId batch_ = 0;
  const Round* round_ = nullptr;
  /// The next round needs a new job.
  bool is_stale_ = false;

 private:
  void open_job();
  void keep_time(std::chrono::milliseconds patience);

  std::string name_;
  Channels channels_;
  int wake_;
  std::uint64_t items_ = 0;
  RangeSet done_;
  std::optional<SpanRecorder> span_recorder_;
  Forecast forecast_;
  bool is_cancelled_ = false;
};

}  // namespace dicemill
