#include "broker/scheduler/state/lease_table.hpp"

#include "broker/scheduler/state/device_state.hpp"

namespace dicemill {

const LeaseState* DeviceLeases::find(wire::LeaseId id) const {
  const auto found = leases_.find(id);
  return found == leases_.end() ? nullptr : &found->second;
}

std::vector<LeaseState> DeviceLeases::copy() const {
  std::vector<LeaseState> all;
  all.reserve(leases_.size());
  for (const auto& [id, lease] : leases_) all.push_back(lease);
  return all;
}

const LeaseState* DeviceLeases::running() const {
  for (const auto& [id, lease] : leases_) {
    if (lease.takes_turns()) return &lease;
  }
  return nullptr;
}

void DeviceLeases::begin_next(TimePoint now) {
  for (auto& [id, queued] : leases_) {
    if (queued.takes_turns()) queued.began = now;
  }
}

void LeaseTable::add(const LeaseState& lease) {
  const LeaseState& added = lease.device->leases.leases_[lease.id] = lease;
  if (!lease.redundant) by_range_[{lease.job, lease.batch, lease.range.begin}].push_back(&added);
}

LeaseState LeaseTable::remove(const LeaseState& lease, TimePoint now) {
  if (!lease.redundant) {
    const auto entry = by_range_.find({lease.job, lease.batch, lease.range.begin});
    std::erase(entry->second, &lease);
    if (entry->second.empty()) by_range_.erase(entry);
  }
  DeviceLeases& of_device = lease.device->leases;
  const bool was_running = &lease == of_device.running();
  const LeaseState removed = lease;
  of_device.leases_.erase(removed.id);
  if (was_running) of_device.begin_next(now);
  return removed;
}

void LeaseTable::mark_overdue(const LeaseState& lease, TimePoint now) {
  DeviceLeases& of_device = lease.device->leases;
  of_device.leases_.at(lease.id).overdue = true;
  if (!lease.per_core) of_device.begin_next(now);
}

void LeaseTable::shorten(const LeaseState& lease, std::uint64_t end) {
  lease.device->leases.leases_.at(lease.id).range.end = end;
}

std::vector<const LeaseState*> LeaseTable::make_redundant(wire::JobId job, wire::BatchId batch,
                                                          Range range) {
  std::vector<const LeaseState*> marked;
  for (auto entry = by_range_.lower_bound({job, batch, range.begin});
       entry != by_range_.end() && entry->first < std::tuple(job, batch, range.end);
       entry = by_range_.erase(entry)) {
    marked.insert(marked.end(), entry->second.begin(), entry->second.end());
  }
  for (const LeaseState* lease : marked)
    lease->device->leases.leases_.at(lease->id).redundant = true;
  return marked;
}

LeaseHolders LeaseTable::holders(wire::JobId job, wire::BatchId batch,
                                 std::uint64_t first_item) const {
  const auto entry = by_range_.find({job, batch, first_item});
  return entry == by_range_.end() ? LeaseHolders() : LeaseHolders(entry->second);
}

bool LeaseTable::has_any(wire::JobId job) const {
  const auto entry = by_range_.lower_bound({job, 0, 0});
  return entry != by_range_.end() && std::get<0>(entry->first) == job;
}

}  // namespace dicemill
