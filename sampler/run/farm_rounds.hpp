#pragma once

#include <string>
#include <vector>

#include "base/log.hpp"
#include "base/range_set.hpp"
#include "client/client.hpp"
#include "client/private_farm.hpp"
#include "sampler/job.hpp"
#include "sampler/run/backend.hpp"
#include "sampler/run/forecast.hpp"
#include "sampler/run/time_book.hpp"

namespace dicemill {

/// What compiled models and programs share: a job on a farm, whose batches are rounds.
class FarmRounds : public RoundRunner, public FarmJob {
 public:
  /// This, in each of its roles.
  virtual Backend backend() = 0;

  void start(const Round& round, const std::vector<Range>& done) override;
  [[nodiscard]] bool is_cancelled() const override { return is_cancelled_; }
  void tell_progress(const Progress& progress) override;
  TimeBook* time_book() override { return time_book_ ? &*time_book_ : nullptr; }

  /// For an accounted job, before its first round.
  void open_time_book(TimeBook book) { time_book_ = std::move(book); }
  /// Ends the job, so that the book gets the last of its time.
  void close_time_book();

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
  std::optional<TimeBook> time_book_;
  Forecast forecast_;
  bool is_cancelled_ = false;
};

}  // namespace dicemill
