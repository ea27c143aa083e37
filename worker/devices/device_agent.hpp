#pragma once

#include <map>
#include <vector>

#include "worker/executor/executor_agent.hpp"

namespace dicemill {

/// Runs one device's jobs. Those that take the whole device share an executor, and run in turn. A
/// job that runs a copy per core has its own, so that no other job's fault or end kills its copies.
/// So has a lease that was set apart.
class DeviceAgent {
 public:
  /// An executor that owes an answer and does nothing at all for `wedged_after` is killed.
  DeviceAgent(wire::AddDevice description, bool is_gpu, Command executor, Duration wedged_after,
              Log log);

  [[nodiscard]] const wire::AddDevice& description() const { return description_; }
  [[nodiscard]] bool is_gpu() const { return is_gpu_; }
  [[nodiscard]] const Allowance& allowance() const { return allowance_; }
  [[nodiscard]] bool has_work() const;
  [[nodiscard]] bool computes() const;

  /// Moves, stops or resumes its executors. Repeat it, so that it reaches threads started since.
  void allow(Allowance allowance, TimePoint now);

  /// The job's files must be in the cache.
  void load(const wire::LoadJob& order);
  /// `batch` is the lease's OpenBatch.
  void run(wire::Lease lease, const wire::Message& batch);
  void revoke(const wire::Revoke& revoked);
  void set_apart(const wire::SetApart& order) { shared().set_apart(order); }
  void close_batch(const wire::CloseBatch& batch) { agent_of(batch.job).close_batch(batch); }
  void close_job(wire::JobId job);
  /// Forgets every job that belongs to a session, without a word to the broker.
  void reset();
  /// Forgets the others too, and has all its executors end.
  void end();

  /// What the broker has to be told now.
  std::vector<wire::Message> poll(TimePoint now);
  void add_to(Waiting& waiting) const;

 private:
  ExecutorAgent& shared() { return agents_.begin()->second; }
  ExecutorAgent& agent_of(wire::JobId job);

  wire::AddDevice description_;
  bool is_gpu_;
  ExecutorAgent::Setup setup_;
  Allowance allowance_;
  /// By job, for jobs with an executor of their own. The empty key has first the shared executor,
  /// and then one for each lease that was set apart.
  std::multimap<std::optional<wire::JobId>, ExecutorAgent> agents_;
};

}  // namespace dicemill
