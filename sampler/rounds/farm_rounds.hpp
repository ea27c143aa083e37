#pragma once

#include <map>
#include <memory>
#include <optional>

#include "common/client/submission.hpp"
#include "dicemill/job.hpp"
#include "dicemill/progress.hpp"
#include "sampler/rounds/backend.hpp"
#include "sampler/rounds/span_recorder.hpp"

namespace dicemill {

/// What compiled models and programs share: a job on a farm, whose batches are rounds. It connects
/// when it first needs the farm, and can serve one run after another.
class FarmRounds : public RoundSource {
 public:
  /// This, in each of its roles.
  virtual Backend backend() = 0;

  void start(const Round& round, const std::vector<Range>& done, RoundUse use) override;
  std::optional<Delivery> next(std::chrono::milliseconds timeout) override {
    return next_of_any(timeout, -1);
  }

  /// As `start`, but beside the rounds that are under way. Returns its deliveries' `batch`.
  BatchId add_round(const Round& round, const std::vector<Range>& done, RoundUse use);
  /// As `next`, but it also returns once the descriptor `wake` is readable.
  virtual std::optional<Delivery> next_of_any(std::chrono::milliseconds timeout, int wake);
  void cancel_rounds();

  void connect();
  /// Between runs: false if the job was cancelled meanwhile, or its farm has failed.
  bool is_still_open();
  [[nodiscard]] bool is_cancelled() const { return is_cancelled_; }
  /// For those who watch the farm.
  void tell_progress(const Progress& progress);

  /// For an accounted job, before its first round.
  void record_spans(SpanRecorder recorder) { span_recorder_ = std::move(recorder); }
  /// Null unless spans are recorded.
  SpanRecorder* span_recorder() { return span_recorder_ ? &*span_recorder_ : nullptr; }
  /// Ends the job, so that the recorder gets the last of its time.
  void finish_spans();

 protected:
  struct OpenRound {
    Round round;
    std::uint64_t items_left = 0;
    /// Its encoded form, for as long as audits may need that.
    std::shared_ptr<const std::string> payload = {};
  };

  /// The access and the job's model must outlive this.
  FarmRounds(FarmAccess& access, const Job& job, JobRules rules, JobNeeds needs);

  /// Called once, when the job has been opened.
  virtual void add_variants() {}
  virtual std::string encode_round(const Round& round, RoundUse use) = 0;
  [[nodiscard]] virtual std::uint64_t most_items_per_range() const { return UINT64_MAX; }
  /// Called when a round has its batch.
  virtual void note_round(BatchId /*batch*/, OpenRound& /*open*/, std::string&& /*payload*/) {}
  virtual Delivery deliver(const Round& round, RangeResult result) = 0;
  /// The message of the Error that ends the run.
  [[nodiscard]] virtual std::string describe(const ItemFailed& failure,
                                             const Round& round) const = 0;
  /// For the events that are none of those.
  virtual void hear(const FarmEvent& /*event*/) {}

  static Delivery delivery_of(RangeResult result);
  Submission& submission() { return *submission_; }
  Client& client() { return submission_->client(); }
  /// Gives up any rounds that are under way, and hears all events that have come.
  void catch_up();

  FarmAccess& access_;
  const Model& model_;
  Shape shape_;
  JobRules rules_;
  JobId job_ = 0;

 private:
  std::optional<Delivery> take(FarmEvent event);
  void record_time(std::chrono::milliseconds patience);

  std::string name_;
  Channels channels_;
  JobNeeds needs_;
  std::unique_ptr<Submission> submission_;
  std::map<BatchId, OpenRound> open_;
  std::optional<SpanRecorder> span_recorder_;
  /// The farm has the job no more.
  bool is_over_ = false;
  bool is_cancelled_ = false;
};

}  // namespace dicemill
