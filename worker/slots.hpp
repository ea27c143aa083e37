#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "base/descriptor.hpp"
#include "worker/job_runner.hpp"

namespace dicemill {

/// Runs several leases of a job at once, each on a thread with a runner of its own. They start in
/// the order in which they came. It lives as long as its process.
class Slots {
 public:
  using Answer = std::function<void(const wire::Message&)>;

  /// `answer` is called from any thread.
  Slots(const LoadedJob& job, unsigned count, Answer answer)
      : job_(job), count_(count), answer_(std::move(answer)) {}

  void run(wire::Lease lease, Payload payload);
  /// Returns the lease, or cuts it short if its runner can be.
  void cancel(wire::LeaseId lease);

 private:
  struct Slot {
    Descriptor cancel;
    std::optional<wire::LeaseId> lease;
    std::thread thread;
  };

  [[noreturn]] void serve(Slot& slot, unsigned number);

  const LoadedJob& job_;
  unsigned count_;
  Answer answer_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<std::pair<wire::Lease, Payload>> waiting_;
  std::list<Slot> slots_;
  std::size_t busy_ = 0;
};

}  // namespace dicemill
