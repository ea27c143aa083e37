#pragma once

#include <memory>
#include <set>

#include "api/map/batch_records.hpp"
#include "api/map/map.hpp"
#include "common/base/clock.hpp"
#include "common/base/range_set.hpp"
#include "common/client/submission.hpp"

namespace dicemill {

/// A map's jobs on its farm: lines go in, and their outputs come back in any order.
class MapFarm {
 public:
  struct Answer {
    std::uint64_t line = 0;
    MapOutput output;
    std::string worker;
  };
  /// Whether a line that an earlier process submitted, after so many tries, is still to be run.
  using Claim = std::function<bool(const std::string& input, std::uint64_t tries)>;

  MapFarm(FarmAccess& access, const MapOptions& options, Spool& spool);

  /// The highest line that an earlier process has left with the farm, or 0.
  [[nodiscard]] std::uint64_t last_earlier_line() const { return last_earlier_line_; }
  /// Opens the job, and takes over the earlier lines that are claimed. Comes before any `submit`.
  void start(const Claim& claim);
  [[nodiscard]] bool is_started() const { return jobs_[0].has_value(); }

  /// How many more lines it should be given now.
  [[nodiscard]] std::uint64_t lines_wanted() const;
  /// Numbers a new batch, and notes it in the spool for a later process.
  void record(MapBatch& batch);
  /// Takes a recorded batch. Retries do not wait behind all that was submitted before them.
  void submit(MapBatch batch, const RangeSet& done = {});
  /// Waits until there is news, or as `Client::next` does. Throws an Error if the job is over, or
  /// no device can run it. The farm forgets these answers at the next call.
  std::vector<Answer> wait(std::chrono::milliseconds timeout, int wake);
  /// No more lines start. Those that have ended are still answered, until `is_halted`.
  void halt(Halt how);
  [[nodiscard]] bool is_halted() const { return running_jobs_.empty(); }
  /// Leaves nothing for a later process to take over.
  void forget() { records_.clear(); }

  /// For those who watch the farm. The end is in sight once all lines are submitted.
  void tell_progress(const MapTotals& totals, bool input_is_over);
  [[nodiscard]] std::size_t open_batches() const { return batches_.size(); }

 private:
  struct Batch {
    std::uint64_t number = 0;
    std::vector<std::uint64_t> lines;
    std::uint64_t left = 0;
  };

  JobId job_for(bool is_retry, std::vector<std::uint64_t> earlier_batches = {});
  std::vector<Answer> unpack(const RangeResult& result);
  void count_slots();

  const MapOptions& options_;
  TemporaryDirectory manifest_folder_;
  LocalVariant variant_;
  Submission submission_;
  Client& client_ = submission_.client();
  std::string order_;
  std::string order_hash_;
  BatchRecords records_;
  std::uint64_t last_earlier_line_ = 0;
  /// That of first tries, and that of retries.
  std::array<std::optional<JobId>, 2> jobs_;
  std::set<JobId> running_jobs_;
  std::map<BatchId, Batch> batches_;
  /// Its record stays until the caller has stored its last answers.
  std::optional<std::uint64_t> finished_batch_;
  TimePoint opened_ = Clock::now();
  /// Tries, not lines.
  std::uint64_t submitted_ = 0;
  std::uint64_t answered_ = 0;
  /// How many lines the farm may have at once, if that is limited.
  std::optional<std::uint64_t> slots_;
};

}  // namespace dicemill
