#include "worker/slots.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "base/error.hpp"

namespace dicemill {

void Slots::run(wire::Lease lease, Payload payload) {
  std::unique_lock lock(mutex_);
  waiting_.emplace_back(std::move(lease), std::move(payload));
  if (slots_.size() < std::min<std::size_t>(count_, busy_ + waiting_.size())) {
    const auto number = static_cast<unsigned>(slots_.size());
    Slot& slot = slots_.emplace_back(Slot{Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))});
    if (!slot.cancel) throw_errno("make room for another copy of the program");
    slot.thread = std::thread([this, &slot, number] { serve(slot, number); });
  }
  lock.unlock();  // or the thread would wake only to wait for us
  has_work_.notify_one();
}

void Slots::cancel(wire::LeaseId lease) {
  const std::lock_guard lock(mutex_);
  for (const Slot& slot : slots_) {
    if (slot.lease == lease) eventfd_write(slot.cancel.get(), 1);
  }
  const auto found = std::find_if(waiting_.begin(), waiting_.end(),
                                  [&](const auto& entry) { return entry.first.lease == lease; });
  if (found == waiting_.end()) return;
  answer_(wire::LeaseReturned{found->first.job, lease, found->first.device});
  waiting_.erase(found);
}

void Slots::serve(Slot& slot, unsigned number) {
  JobRunner runner(job_, number, 1, slot.cancel.get());
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [this] { return !waiting_.empty(); });
    auto [lease, payload] = std::move(waiting_.front());
    waiting_.pop_front();
    slot.lease = lease.lease;
    ++busy_;
    lock.unlock();
    answer_(runner.run(std::move(lease), payload));
    lock.lock();
    --busy_;
    slot.lease.reset();
    eventfd_t too_late = 0;
    eventfd_read(slot.cancel.get(), &too_late);
  }
}

}  // namespace dicemill
