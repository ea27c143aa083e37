#pragma once

#include "service/job_process.hpp"
#include "service/job_queue.hpp"
#include "service/job_store.hpp"
#include "worker/executor/executor_settings.hpp"

namespace dicemill {

/// Keeps the stored jobs going: it starts a process for each in its turn, starts another if that is
/// killed, and stores how the job has ended.
class JobPool {
 public:
  /// The store and the network must outlive this.
  JobPool(JobStore& store, Network& network, Token token, const Confinement& confinement,
          std::size_t at_once, Log log);

  /// For a job that was just stored.
  void add(const JobRecord& record);
  /// Throws an InputError if the job has ended in another way.
  void cancel(const JobRecord& record);
  /// Has every process store its work and end. Their jobs go on under the next service.
  void stop();

  /// Never waits long.
  void serve(bool may_start);
  void add_to(Waiting& waiting);
  /// Takes the broker's word on how the jobs are doing, and winds their clocks.
  void note(const wire::Snapshot& snapshot);

  /// As it stands now.
  [[nodiscard]] wire::KeptJob describe(const JobRecord& record) const;
  /// Whether it has ended, and nothing can write to its run file any more.
  [[nodiscard]] bool is_over(const JobRecord& record) const;
  [[nodiscard]] std::size_t count_running() const { return processes_.size(); }
  [[nodiscard]] std::size_t count_waiting() const { return queue_.count_waiting(); }

 private:
  void start(std::uint64_t number);
  void finish(std::uint64_t number, JobProcess::Ending ending);
  void hold_off(const JobRecord& record, const std::string& cause);

  JobStore& store_;
  Network& network_;
  Token token_;
  ExecutorSetup setup_;
  Log log_;
  JobQueue queue_;
  std::map<std::uint64_t, JobProcess> processes_;
  /// How often each job's process has died, since one last worked for a good while.
  std::map<std::uint64_t, int> deaths_;
  /// After trouble of the service's own, such as a full disk, no job starts until then.
  TimePoint next_start_;
  std::string trouble_;
  TimePoint last_noted_;
  bool is_stopping_ = false;
};

}  // namespace dicemill
