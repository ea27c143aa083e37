#pragma once

#include <memory>
#include <set>

#include "base/clock.hpp"
#include "client/client.hpp"
#include "client/private_farm.hpp"
#include "map/map.hpp"

namespace dicemill {

/// A map's job on its farm: lines go in, and their outputs come back in any order.
class MapFarm {
 public:
  struct Answer {
    std::uint64_t line = 0;
    MapOutput output;
    std::string worker;
  };

  explicit MapFarm(const MapOptions& options);

  void submit(const std::vector<MapLine>& lines) { submit_to(job_, lines); }
  /// These do not wait behind all that was submitted since their last try.
  void submit_again(const std::vector<MapLine>& lines);
  /// Waits until there is news, or as `Client::next` does. Throws an Error if the job is over, or
  /// no device can run it.
  std::vector<Answer> wait(std::chrono::milliseconds timeout, int wake);
  /// For those who watch the farm. The end is in sight once all lines are submitted.
  void tell_progress(const MapTotals& totals, bool input_is_over);
  [[nodiscard]] std::size_t open_batches() const { return batches_.size(); }

 private:
  struct Batch {
    std::vector<std::uint64_t> lines;
    std::uint64_t left = 0;
  };

  JobId open_job(const std::string& name);
  void submit_to(JobId job, const std::vector<MapLine>& lines);
  std::vector<Answer> unpack(const RangeResult& result);
  void check_pool(const PoolChanged& pool);
  void note_refusal(const DeviceRefused& refusal);
  void tell_if_none_fits();

  const MapOptions& options_;
  TemporaryDirectory manifest_folder_;
  LocalVariant variant_;
  std::unique_ptr<PrivateFarm> own_farm_;
  Client client_;
  JobId job_;
  std::optional<JobId> retry_job_;
  std::string order_;
  std::map<BatchId, Batch> batches_;
  std::set<std::pair<std::string, std::string>> refusers_;
  TimePoint opened_ = Clock::now();
  /// Tries, not lines.
  std::uint64_t submitted_ = 0;
  std::uint64_t answered_ = 0;
  /// What the farm's devices offer, and when to say that none fits.
  std::set<std::string> offered_;
  std::optional<TimePoint> tell_unfit_at_;
};

}  // namespace dicemill
