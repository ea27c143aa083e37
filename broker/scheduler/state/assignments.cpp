#include "broker/scheduler/state/assignments.hpp"

#include <algorithm>
#include <utility>

namespace dicemill {

std::set<PeerId> Assignments::workers() const {
  std::set<PeerId> workers;
  for (const auto& [key, assignment] : all_) workers.insert(key.worker);
  return workers;
}

const Assignment* Assignments::find(const DeviceState& device) const {
  const auto found = all_.find(device.key);
  return found == all_.end() ? nullptr : &found->second;
}

Assignment* Assignments::find(const DeviceState& device) {
  return const_cast<Assignment*>(std::as_const(*this).find(device));
}

Assignment& Assignments::start_loading(DeviceState& device, bool per_core, TimePoint now) {
  Assignment& assignment = all_.try_emplace(device.key, device).first->second;
  assignment.stage = Assignment::Stage::loading;
  assignment.per_core_ = per_core;
  assignment.speed_ = {};
  update_threads(assignment, now);
  return assignment;
}

void Assignments::erase(const DeviceState& device) {
  if (auto entry = all_.extract(device.key)) uncount(entry.mapped());
}

void Assignments::update_threads(Assignment& assignment, TimePoint now) {
  // A worker that claims a huge number of threads must not get that many leases.
  constexpr std::uint64_t most_slots = 1024;
  const std::uint64_t threads = assignment.device().availability.threads;
  assignment.slots_ = assignment.per_core_ ? std::min(threads, most_slots) : 1;
  assignment.speed_.set_threads(assignment.per_core_ ? std::min<std::uint64_t>(threads, 1)
                                                     : threads);
  count(assignment, now);
}

void Assignments::record_speed(Assignment& assignment, std::uint64_t items, double seconds,
                               TimePoint now) {
  assignment.speed_.record(items, seconds);
  count(assignment, now);
}

void Assignments::set_aside(Assignment& assignment, Duration time, TimePoint now) {
  assignment.set_aside_until_ = now + time;
  count(assignment, now);
}

void Assignments::tick(TimePoint now) {
  for (auto& [key, assignment] : all_) uncount(assignment);
  capacity_ = {};
  for (auto& [key, assignment] : all_) count(assignment, now);
}

void Assignments::count(Assignment& assignment, TimePoint now) {
  uncount(assignment);
  capacity_.top_rate = std::max(capacity_.top_rate, assignment.speed_.rate());
  if (assignment.is_set_aside(now) || !assignment.speed_.has_threads()) return;
  capacity_.rate += assignment.counted_rate_ = assignment.rate();
  capacity_.slots += assignment.counted_slots_ = assignment.slots_;
}

void Assignments::uncount(Assignment& assignment) {
  capacity_.rate -= std::exchange(assignment.counted_rate_, 0);
  capacity_.slots -= std::exchange(assignment.counted_slots_, 0);
}

}  // namespace dicemill
