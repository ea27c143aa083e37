#pragma once

#include <optional>

#include "broker/scheduler/custodian.hpp"
#include "broker/scheduler/lessor.hpp"

namespace dicemill {

/// The half of the Scheduler that keeps jobs and devices. Messages about a job or a lease that is
/// no more are normal, since they cross with its end, and are passed over.
class Dispatcher {
 public:
  Dispatcher(FarmState& farm, action::List& actions, wire::LeaseId last_lease)
      : farm_(farm), actions_(actions), lessor_(farm, actions, last_lease) {}

  void open_job(const PeerId& submitter, const wire::OpenJob& opening);
  void add_variant(const PeerId& submitter, wire::AddVariant variant);
  void submit(const PeerId& submitter, wire::Submit batch);
  void credit(const PeerId& submitter, const wire::ResultsTaken& taken);
  void note_progress(const PeerId& submitter, wire::JobProgress progress);
  void distrust(const PeerId& submitter, const wire::Distrust& verdict);
  void close_job(const PeerId& submitter, const wire::CloseJob& closing);
  /// Passed over in a job whose items run once.
  void close_batch(const PeerId& submitter, const wire::CloseBatch& closing);
  void halt_job(const PeerId& submitter, const wire::HaltJob& order);
  void cancel_job(wire::JobId id);
  /// Stops leasing the jobs of a submitter that cannot be reached.
  void orphan_jobs(const PeerId& submitter);
  /// Its jobs with a key are kept for `patience`, or `long_patience` if they may be resumed. With
  /// no patience, those of its earlier sessions end too.
  void remove_submitter(const PeerId& submitter, const std::string& why, Duration patience,
                        Duration long_patience);
  /// False if a hint is unusable.
  bool set_hints(const PeerId& submitter, const wire::SetHints& stated);
  wire::Tuning tune(const wire::Tune& order);

  void add_device(const PeerId& worker, wire::AddDevice device);
  void lend(const PeerId& worker, wire::Availability availability);
  void loaded(const PeerId& worker, const wire::JobLoaded& report);
  void refused(const PeerId& worker, const wire::JobRefused& report);
  void finished(const PeerId& worker, wire::LeaseDone report);
  void returned(const PeerId& worker, const wire::LeaseReturned& report);
  void crashed(const PeerId& worker, const wire::LeaseCrashed& report);
  void shortened(const PeerId& worker, const wire::LeaseShortened& report);
  /// What it held of jobs with a key is kept for it for `patience`.
  void remove_worker(const PeerId& worker, const std::string& why, Duration patience);

  /// Sees to what has come due: devices to try again, late ranges, jobs that wait. `elapsed` leaves
  /// out any time for which the broker was stopped.
  void tick(Duration elapsed);
  /// After each event.
  void tell_of_halts();

  [[nodiscard]] Custodian& custodian() { return custodian_; }

 private:
  [[nodiscard]] std::optional<wire::JobId> find_job(const PeerId& submitter,
                                                    wire::JobId submitted_as) const;
  Assignment* find_assignment(wire::JobId job, const DeviceKey& key);
  void assign_all(wire::JobId id);
  /// Ends the job's leases, and returns the workers that had loaded it.
  std::set<PeerId> recall(wire::JobId id);
  /// The number that a job with this key has, after it is emptied to be opened anew.
  std::optional<wire::JobId> take_over(const PeerId& submitter, std::uint64_t key);
  void erase_batch(wire::JobId id, wire::BatchId number);
  void drop_job(wire::JobId id, const std::string& why);
  /// Works out these jobs' hints anew, and tells the peers for which anything changes.
  void apply_hints(const std::vector<wire::JobId>& ids);
  void answer_with_hints(const PeerId& submitter, wire::JobId submitted_as);
  void tell_of_wait(JobState& job);
  void tell_of_reassignment(JobState& job);
  void give_back_tail(LeaseState& lease, std::uint64_t items);
  /// `kept` if the lease's worker may forget it once this is taken.
  void deliver(const DeviceKey& key, JobState& job, wire::Result result,
               std::optional<wire::LeaseId> kept);
  /// Returns whether another device has the range too.
  bool count(const DeviceKey& key, const LeaseState& lease, double seconds);
  /// Gives back what is not known to have crashed. Returns the item that did, if it is known.
  std::optional<std::uint64_t> isolate(const LeaseState& lease, const wire::LeaseCrashed& report);
  /// Leaves it to the submitter whether items that run once are tried again.
  void fail_range(const DeviceKey& key, LeaseState lease, const wire::LeaseCrashed& report);
  /// Returns true, and tells the submitter, if the item has now failed for good.
  bool accuse(const DeviceKey& key, const LeaseState& lease, std::uint64_t item,
              const wire::LeaseCrashed& report);
  void doubt_device(const DeviceKey& key, JobState& job, const std::string& cause);
  void set_aside(const DeviceKey& key, JobState& job, std::string why);
  void publish(std::string event, std::string name, std::string detail = {});
  void send(const PeerId& peer, wire::Message message);

  FarmState& farm_;
  action::List& actions_;
  Lessor lessor_;
  Custodian custodian_{farm_, actions_, lessor_};
  wire::JobId last_job_ = 0;
  /// The latest jobs that were cancelled. A submitter that was away would open them again.
  using JobOrigin = std::pair<Instance, wire::JobId>;
  std::deque<JobOrigin> cancelled_;
};

}  // namespace dicemill
