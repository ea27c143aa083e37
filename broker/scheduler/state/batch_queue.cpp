#include "broker/scheduler/state/batch_queue.hpp"

#include <algorithm>
#include <utility>

namespace dicemill {
namespace {

constexpr std::uint64_t most_input_bytes_per_lease = 1U << 20U;

}  // namespace

void BatchQueue::update(wire::BatchId id, const auto& change) {
  BatchState& batch = batches_.at(id);
  unleased_ -= batch.backlog.size();
  change(batch);
  unleased_ += batch.backlog.size();
  if (batch.backlog.size() > 0 || !batch.crashed_items.empty()) {
    leasable_.insert(id);
  } else {
    leasable_.erase(id);
  }
}

bool BatchQueue::add(wire::Submit request) {
  Backlog backlog(request.items, request.done);
  const std::uint64_t items = backlog.size();
  if (items == 0) return false;
  if (contains(request.batch)) return true;
  std::uint64_t largest_range = request.largest_range;
  for (const std::string& input : request.inputs) {
    largest_range = std::min(largest_range, most_input_bytes_per_lease / (input.size() + 1));
  }
  batches_.emplace(request.batch, BatchState{std::move(request.payload), std::move(request.inputs),
                                             largest_range, std::move(backlog), items});
  leasable_.insert(request.batch);
  unleased_ += items;
  has_started_ = true;
  return true;
}

void BatchQueue::erase(wire::BatchId id) {
  unleased_ -= at(id).backlog.size();
  leasable_.erase(id);
  batches_.erase(id);
}

Range BatchQueue::take(wire::BatchId id, std::uint64_t wanted) {
  Range range;
  update(id, [&](BatchState& batch) { range = batch.backlog.take(wanted); });
  return range;
}

bool BatchQueue::claim(wire::BatchId id, Range range) {
  bool is_claimed = false;
  update(id, [&](BatchState& batch) { is_claimed = batch.backlog.claim(range); });
  return is_claimed;
}

void BatchQueue::give_back(wire::BatchId id, Range range) {
  update(id, [&](BatchState& batch) { batch.backlog.give_back(range); });
}

void BatchQueue::give_back_in_parts(wire::BatchId id, Range range) {
  update(id, [&](BatchState& batch) { batch.backlog.give_back_in_parts(range); });
}

const CrashRecord& BatchQueue::record_crash(wire::BatchId id, std::uint64_t item,
                                            const DeviceKey& device, bool is_proven) {
  CrashRecord& record = batches_.at(id).crashed_items[item];
  leasable_.insert(id);
  ++record.crashes;
  record.devices.insert(device);
  if (is_proven) {
    ++record.proven_crashes;
    record.proven_devices.insert(device);
  }
  return record;
}

bool BatchQueue::complete(wire::BatchId id, Range range) {
  update(id, [&](BatchState& batch) {
    batch.crashed_items.erase(range.begin);
    batch.items_left -= range.size();
  });
  return at(id).items_left == 0;
}

bool BatchQueue::needs_payload(wire::BatchId id, const PeerId& worker) {
  BatchState& batch = batches_.at(id);
  return !batch.payload.empty() && batch.workers_with_payload.insert(worker).second;
}

void BatchQueue::forget_worker(const PeerId& worker) {
  for (auto& [id, batch] : batches_) batch.workers_with_payload.erase(worker);
}

}  // namespace dicemill
