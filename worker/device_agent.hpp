#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/log.hpp"
#include "worker/executor_process.hpp"
#include "worker/owner/allowance.hpp"
#include "worker/wedge_watch.hpp"

namespace dicemill {

/// Runs one device's jobs in an executor, which it starts when there is work, replaces when it
/// dies, and ends with the device's last job.
class DeviceAgent {
 public:
  /// An executor that owes an answer and does nothing at all for `wedged_after` is killed.
  DeviceAgent(wire::AddDevice description, bool is_gpu, Command executor, Duration wedged_after,
              Log log);

  [[nodiscard]] const wire::AddDevice& description() const { return description_; }
  [[nodiscard]] bool is_gpu() const { return is_gpu_; }
  [[nodiscard]] const Allowance& allowance() const { return allowance_; }
  [[nodiscard]] bool has_work() const { return !orders_.empty(); }
  [[nodiscard]] bool computes() const { return has_work() && !stopped_since_; }

  /// Moves, stops or resumes the executor. Worth repeating, for the threads that it starts.
  void allow(Allowance allowance, TimePoint now);

  /// The job's files must be in the cache.
  void load(const wire::LoadJob& order);
  /// `batch` is the lease's OpenBatch.
  void run(const wire::Lease& lease, const wire::Message& batch);
  void revoke(wire::LeaseId lease);
  void close_batch(const wire::CloseBatch& batch);
  void close_job(wire::JobId job);
  /// Forgets every job, without a word to the broker.
  void reset();

  /// What the broker has to be told now.
  std::vector<wire::Message> poll(TimePoint now);
  void add_to(Waiting& waiting) const;

 private:
  struct KnownJob {
    wire::LoadJob order;
    int crashed_loads = 0;
    /// The broker has yet to hear that it is loaded.
    bool awaited = true;
    /// What the present executor has been sent.
    bool sent = false;
    std::set<wire::BatchId> batches_sent;
  };
  /// A load, or a lease, that the executor has yet to answer.
  struct Order {
    wire::JobId job = 0;
    std::optional<wire::LeaseId> lease;
    bool revoked = false;
  };

  bool send_job(wire::JobId id);
  void accept(wire::Message answer);
  void blame(const std::string& cause);
  void refuse(wire::JobId job, const std::string& reason);
  void retire_executor();
  void stop_stale_work(TimePoint now);
  void watch_executor(TimePoint now);

  wire::AddDevice description_;
  bool is_gpu_;
  Command command_;
  Log log_;
  std::map<wire::JobId, KnownJob> jobs_;
  std::unique_ptr<ExecutorProcess> executor_;
  /// The first is what the executor is doing.
  std::deque<Order> orders_;
  std::optional<TimePoint> kill_at_;
  Allowance allowance_;
  std::optional<TimePoint> stopped_since_;
  /// How long we have kept the first order's executor stopped.
  Duration time_stopped_{};
  WedgeWatch wedge_;
  std::list<std::unique_ptr<ExecutorProcess>> dying_;
  std::vector<wire::Message> reports_;
};

}  // namespace dicemill
