#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "common/base/log.hpp"
#include "worker/executor/executor_process.hpp"
#include "worker/executor/hang_detector.hpp"
#include "worker/owner/allowance.hpp"

namespace dicemill {

/// Runs jobs in an executor, which it starts when there is work, replaces when it dies, and ends
/// with its last job. Its calls are those of a DeviceAgent.
class ExecutorAgent {
 public:
  struct Setup {
    std::string device;
    Command command;
    Duration wedged_after{};
    Log log;
  };

  explicit ExecutorAgent(const Setup& setup) : setup_(setup), hang_detector_(setup.wedged_after) {}

  /// It has no job, and no process is left.
  [[nodiscard]] bool is_spent() const { return jobs_.empty() && !executor_ && dying_.empty(); }
  [[nodiscard]] bool has_work() const { return !orders_.empty(); }
  [[nodiscard]] bool computes() const { return has_work() && !stopped_since_; }

  void allow(const Allowance& allowance, TimePoint now);
  void load(const wire::LoadJob& order);
  void run(wire::Lease lease, const wire::Message& batch);
  void revoke(const wire::Revoke& revoked);
  void set_apart(const wire::SetApart& order);
  void close_batch(const wire::CloseBatch& batch);
  void close_job(wire::JobId job);
  void reset();
  std::vector<wire::Message> poll(TimePoint now);
  void add_to(Waiting& waiting) const;

  /// Whether the executor is still at a lease that was to be set apart some time ago.
  [[nodiscard]] bool must_hand_over(TimePoint now) const;
  /// Leaves the executor and that lease to a new agent, which ends with the lease.
  void hand_over(ExecutorAgent& heir);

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
    /// The Lease's `begin_by`, and how many answers it may still get.
    std::uint64_t begin_by = 0;
    std::uint64_t answers_left = 1;
    bool revoked = false;
    bool overdue = false;
  };

  bool send_job(wire::JobId id);
  void accept(wire::Message answer);
  void blame(const std::string& cause);
  void refuse(wire::JobId job, const std::string& reason);
  void retire_executor(const std::string& why = "its executor was ended");
  void forget_executor(const std::string& why);
  [[nodiscard]] bool has_served() const { return is_heir_ && orders_.empty(); }
  /// Null unless the order is a lease of a job whose items run once.
  [[nodiscard]] const wire::LoadJob* run_once_job_of(const Order& order) const;
  [[nodiscard]] bool is_at_unwanted_work() const;
  [[nodiscard]] bool can_hand_over() const;
  [[nodiscard]] std::optional<TimePoint> hand_back_at() const;
  void watch_first_order(TimePoint now);
  void watch_executor(TimePoint now);

  const Setup& setup_;
  std::map<wire::JobId, KnownJob> jobs_;
  std::unique_ptr<ExecutorProcess> executor_;
  /// The first is what the executor has been doing longest.
  std::deque<Order> orders_;
  /// When the first order is to be killed if it is unwanted, or handed over if it is overdue.
  std::optional<TimePoint> grace_ends_;
  bool is_heir_ = false;
  Allowance allowance_;
  std::optional<TimePoint> stopped_since_;
  /// How long we have kept the first order's executor stopped.
  Duration time_stopped_{};
  HangDetector hang_detector_;
  std::list<std::unique_ptr<ExecutorProcess>> dying_;
  std::vector<wire::Message> reports_;
};

}  // namespace dicemill
