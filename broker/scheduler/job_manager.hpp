#pragma once

#include "broker/scheduler/recovery.hpp"

namespace dicemill {

/// Handles what submitters say: it opens, feeds, halts and ends jobs. A message about a job that
/// no longer exists is ignored, since it may have crossed with the job's end.
class JobManager {
 public:
  JobManager(FarmState& farm, ActionQueue& actions, LeaseAllocator& allocator, Recovery& recovery)
      : farm_(farm), actions_(actions), allocator_(allocator), recovery_(recovery) {}

  void open_job(const PeerId& submitter, const wire::OpenJob& opening);
  void add_variant(const PeerId& submitter, wire::AddVariant variant);
  void submit(const PeerId& submitter, wire::Submit batch);
  void results_taken(const PeerId& submitter, const wire::ResultsTaken& taken);
  void note_progress(const PeerId& submitter, wire::JobProgress progress);
  void distrust(const PeerId& submitter, const wire::Distrust& verdict);
  void close_job(const PeerId& submitter, const wire::CloseJob& closing);
  /// Ignored in a job whose items run once.
  void close_batch(const PeerId& submitter, const wire::CloseBatch& closing);
  void halt_job(const PeerId& submitter, const wire::HaltJob& order);
  /// False if a hint is unusable.
  bool set_hints(const PeerId& submitter, const wire::SetHints& stated);
  wire::Tuning tune(const wire::Tune& order);

  void cancel_job(wire::JobId id);
  /// Ends the job's leases, tells its workers, and erases it.
  void drop_job(wire::JobId id, const std::string& why);
  /// Stops leasing the jobs of a submitter that cannot be reached.
  void mark_disconnected(const PeerId& submitter);
  /// Ends its jobs. Recoverable ones are kept for `grace`, or for `long_grace` if another process
  /// may resume them. With no grace, the jobs of its earlier sessions end too.
  void remove_submitter(const PeerId& submitter, const std::string& why, Duration grace,
                        Duration long_grace);

  /// Does what has come due: tries devices again, duplicates late ranges, reports jobs that wait.
  /// `elapsed` leaves out any time for which the broker was stopped.
  void tick(Duration elapsed);
  /// Tells the submitters of halted jobs once nothing runs any more. Call it after each event.
  void confirm_halts();

 private:
  /// Ends the job's leases, and returns the workers that had loaded it.
  std::set<PeerId> recall(const JobState& job);
  /// If a recoverable job has this key: recalls it, and returns its number for the new opening.
  std::optional<wire::JobId> take_over(const PeerId& submitter, std::uint64_t key);
  /// Works out these jobs' hints anew, and tells the peers for which anything changes.
  void apply_hints(const std::vector<wire::JobId>& ids);
  void answer_with_hints(const PeerId& submitter, wire::JobId number);
  void tell_of_wait(JobState& job);
  void publish_reassignments(JobState& job);

  FarmState& farm_;
  ActionQueue& actions_;
  LeaseAllocator& allocator_;
  Recovery& recovery_;
  wire::JobId last_job_ = 0;
  /// The halted jobs whose submitters still wait for a JobHalted.
  std::set<wire::JobId> halting_;
  /// The latest jobs that were cancelled, by their submitters' instances and numbers. A submitter
  /// that was away would otherwise open its job again.
  std::deque<std::pair<Instance, wire::JobId>> cancelled_;
};

}  // namespace dicemill
