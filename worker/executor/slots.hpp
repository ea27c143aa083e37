#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/os/descriptor.hpp"
#include "worker/executor/lease_runner.hpp"

namespace dicemill {

/// Runs several leases of a job at once, each on a thread with a runner of its own. They start in
/// the order in which they came, and wait if the process's limits allow too few threads. It lives
/// as long as its process.
class Slots {
 public:
  using Answer = std::function<void(const wire::Message&)>;

  /// Starts the first thread. `answer` is called from any.
  Slots(const LoadedJob& job, unsigned count, Answer answer);

  void run(wire::Lease lease, Payload payload);
  /// Returns the lease, or cuts it short if its runner can be.
  void cancel(wire::LeaseId lease);

 private:
  struct Slot {
    Descriptor cancel;
    bool is_cancelled = false;
    std::optional<wire::LeaseId> lease;
    std::optional<LeaseRunner> runner;
    /// It has a thread, which is not about to end.
    bool is_open = false;
    std::thread thread;
  };

  void open_slot();
  bool give_way(Slot& slot);
  void serve(Slot& slot);

  const LoadedJob& job_;
  std::size_t count_;
  Answer answer_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<std::pair<wire::Lease, Payload>> waiting_;
  std::list<Slot> slots_;
  std::size_t open_ = 0;
  std::size_t busy_ = 0;
  TimePoint last_shortage_ = TimePoint::min();
};

}  // namespace dicemill
