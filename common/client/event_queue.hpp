#pragma once

#include <list>
#include <optional>
#include <utility>

#include "common/client/events.hpp"
#include "common/client/open_jobs.hpp"

namespace dicemill {

/// The events that a Client's caller has yet to take, and the credit that taking results earns.
class EventQueue {
 public:
  explicit EventQueue(OpenJobs& jobs) : jobs_(jobs) {}

  [[nodiscard]] bool empty() const { return events_.empty(); }
  void push(FarmEvent event) { events_.push_back(std::move(event)); }
  /// Results of earlier sessions earn no credit, which would release this one's too early.
  void begin_session(Notice notice);
  void drop_job(JobId job);
  void drop_batch(JobId job, BatchId batch);

  FarmEvent pop();
  /// The caller has stored the last result of a job that runs once, so its worker may forget it.
  void release_last();
  void add_credit(JobId job, std::uint64_t weight);
  /// What is worth a message to the broker by now.
  std::vector<wire::ResultsTaken> take_credit() { return std::exchange(credit_, {}); }

 private:
  OpenJobs& jobs_;
  std::list<FarmEvent> events_;
  /// The first event of this session, while those of earlier ones are ahead of it.
  const FarmEvent* session_start_ = nullptr;
  std::optional<wire::ResultsTaken> in_use_;
  std::vector<wire::ResultsTaken> credit_;
};

}  // namespace dicemill
