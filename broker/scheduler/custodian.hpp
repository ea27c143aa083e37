#pragma once

#include <set>

#include "broker/scheduler/lessor.hpp"

namespace dicemill {

/// Sees to it that no item of a job with a key is leased again while a worker may still have it:
/// it keeps an absent worker's items for it, asks workers for their claims, and releases a lease
/// once the submitter has taken its result.
class Custodian {
 public:
  Custodian(FarmState& farm, action::List& actions, Lessor& lessor)
      : farm_(farm), actions_(actions), lessor_(lessor) {}

  /// `was_open` if this broker has had a job with its key.
  void open(wire::JobId id, const wire::OpenJob& opening, bool was_open);
  /// For each batch that is submitted.
  void count_batch(wire::JobId id, wire::BatchId batch);
  void credit(wire::JobId id, std::uint64_t weight);
  /// Before the job is erased. Adds to the workers that must be told.
  void close(wire::JobId id, std::set<PeerId>& workers);

  [[nodiscard]] bool is_holder(const PeerId& peer) const;
  void join(const PeerId& worker);
  void hear(const PeerId& worker, const wire::Claims& answer);
  void hear(const PeerId& worker, const wire::KeptJobs& kept);
  /// Before its devices are removed.
  void leave(const PeerId& worker, const std::string& why, Duration patience);

  /// Gives up on workers whose time is over, and returns the jobs whose submitters' is.
  std::vector<wire::JobId> tick(Duration elapsed);

 private:
  void ask(wire::JobId id, const PeerId& worker);
  void ask_all(wire::JobId id);
  void give_up_on(Instance instance);
  /// Returns how many items go back to the job's backlogs.
  static std::uint64_t free_reserved(JobState& job, Instance instance);
  void send(const PeerId& peer, wire::Message message);

  FarmState& farm_;
  action::List& actions_;
  Lessor& lessor_;
  std::uint64_t last_serial_ = 0;
  /// The keys of the latest jobs that have ended, the oldest first.
  std::deque<std::uint64_t> ended_;
};

}  // namespace dicemill
