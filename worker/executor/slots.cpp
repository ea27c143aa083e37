#include "worker/executor/slots.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <system_error>

#include "common/base/error.hpp"
#include "programs/process/program.hpp"
#include "worker/executor/full_disk.hpp"

namespace dicemill {
namespace {

constexpr auto rest_after_shortage = std::chrono::seconds(2);
// A slot needs its thread, a shell, and a pipeline of two commands.
constexpr std::uint64_t processes_per_slot = 4;

std::uint64_t slots_within_limits() {
  rlimit processes{RLIM_INFINITY, RLIM_INFINITY};
  if (getuid() != 0) getrlimit(RLIMIT_NPROC, &processes);
  return std::clamp<std::uint64_t>(processes.rlim_cur / processes_per_slot, 1,
                                   Program::most_at_once(raise_descriptor_limit()));
}

// Returns the rest, if the lease's items are to be answered one by one.
std::optional<wire::Lease> split_after_first_item(wire::Lease& lease) {
  if (lease.begin_by == 0 || lease.range.size() < 2) return std::nullopt;
  wire::Lease rest = std::move(lease);
  const std::uint64_t item = rest.range.begin++;
  lease = {rest.job, rest.batch, rest.lease, rest.device, {item, item + 1}};
  if (!rest.inputs.empty()) {
    lease.inputs.push_back(std::move(rest.inputs.front()));
    rest.inputs.erase(rest.inputs.begin());
  }
  return rest;
}

}  // namespace

Slots::Slots(const LoadedJob& job, unsigned count, Answer answer)
    : job_(job),
      count_(std::min<std::uint64_t>(count, slots_within_limits())),
      answer_(std::move(answer)) {
  const std::lock_guard lock(mutex_);
  open_slot();
}

void Slots::run(wire::Lease lease, Payload payload) {
  std::unique_lock lock(mutex_);
  waiting_.emplace_back(std::move(lease), std::move(payload));
  try {
    while (open_ < std::min(count_, busy_ + waiting_.size()) &&
           Clock::now() - rest_after_shortage > last_shortage_) {
      open_slot();
    }
  } catch (const Error&) {
    last_shortage_ = Clock::now();
  }
  lock.unlock();  // or the thread would wake only to wait for us
  has_work_.notify_one();
}

void Slots::open_slot() {
  const auto closed = std::find_if(slots_.begin(), slots_.end(),
                                   [](const Slot& slot) { return !slot.is_open && !slot.lease; });
  Slot& slot = closed != slots_.end() ? *closed : slots_.emplace_back();
  if (!slot.cancel) slot.cancel = Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!slot.cancel) throw_errno("make room for a copy of the program");
  if (!slot.runner) {
    slot.runner.emplace(job_,
                        ProgramContext{.cancel = slot.cancel.get(),
                                       .copy = static_cast<unsigned>(slots_.size() - 1),
                                       .gives_way = [this, &slot] { return give_way(slot); }});
  }
  if (slot.thread.joinable()) slot.thread.join();
  try {
    slot.thread = std::thread([this, &slot] { serve(slot); });
  } catch (const std::system_error&) {
    throw Error("too many processes run; raise `ulimit -u`, or the container's limit");
  }
  slot.is_open = true;
  ++open_;
}

// Threads count as processes, so waiting ones could keep every program from starting.
bool Slots::give_way(Slot& slot) {
  const std::lock_guard lock(mutex_);
  last_shortage_ = Clock::now();
  if (open_ == 1) return false;
  slot.is_open = false;
  --open_;
  return true;
}

void Slots::cancel(wire::LeaseId lease) {
  const std::lock_guard lock(mutex_);
  for (Slot& slot : slots_) {
    if (slot.lease == lease) slot.is_cancelled = eventfd_write(slot.cancel.get(), 1) == 0;
  }
  const auto found = std::find_if(waiting_.begin(), waiting_.end(),
                                  [&](const auto& entry) { return entry.first.lease == lease; });
  if (found == waiting_.end()) return;
  answer_(wire::LeaseReturned{found->first.job, lease, found->first.device});
  waiting_.erase(found);
}

void Slots::serve(Slot& slot) {
  std::unique_lock lock(mutex_);
  while (slot.is_open) {
    has_work_.wait(lock, [this] { return !waiting_.empty(); });
    // On a full disk we would quickly fail all of a job that other workers can do. A refusal ends
    // the executor, so the running leases end first, which may also make room.
    if (const auto problem = scratch_is_full()) {
      if (busy_ == 0) {
        const wire::Lease& first = waiting_.front().first;
        answer_(wire::JobRefused{first.job, first.device, *problem});
        waiting_.clear();
      }
      has_work_.wait_for(lock, std::chrono::milliseconds(100));
      continue;
    }
    auto [lease, payload] = std::move(waiting_.front());
    waiting_.pop_front();
    const wire::LeaseReturned returned{lease.job, lease.lease, lease.device};
    if (lease.begin_by != 0 && ticks_of(Clock::now()) >= lease.begin_by) {
      answer_(returned);
      continue;
    }
    auto rest = split_after_first_item(lease);
    slot.lease = lease.lease;
    ++busy_;
    lock.unlock();
    const wire::Message answer = slot.runner.value().run(std::move(lease), payload);
    answer_(answer);
    lock.lock();
    --busy_;
    slot.lease.reset();
    eventfd_t too_late = 0;
    const bool is_cancelled = std::exchange(slot.is_cancelled, false);
    if (is_cancelled) eventfd_read(slot.cancel.get(), &too_late);
    if (!rest || !std::holds_alternative<wire::LeaseDone>(answer)) continue;
    if (is_cancelled) {
      answer_(returned);
    } else {
      waiting_.emplace_front(std::move(*rest), std::move(payload));
    }
  }
}

}  // namespace dicemill
