#include "sampler/audit/audit_queue.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "kernels/round.hpp"

namespace dicemill {
namespace {

/// A device's first range is checked at once if it took no longer than this.
constexpr double cheap_range_seconds = 0.01;
constexpr std::size_t most_twins = 4096;
constexpr std::size_t most_urgent_checks = 4096;
constexpr std::size_t most_bytes_of_rounds = 64 << 20;

}  // namespace

std::string fingerprint(const std::string& reply) {
  try {
    if (decode_reply(reply).fault) return fault_fingerprint;
  } catch (const Error&) {  // its hash will match no sound reply's
  }
  return content_hash(reply);
}

std::shared_ptr<const std::string> AuditQueue::begin_round(BatchId batch, std::string round) {
  forget_old_rounds();
  return rounds_[batch] = std::make_shared<const std::string>(std::move(round));
}

void AuditQueue::forget_old_rounds() {
  std::erase_if(rounds_, [](const auto& entry) { return entry.second.use_count() == 1; });
  std::size_t bytes = 0;
  for (const auto& [batch, round] : rounds_) bytes += round->size();
  while (bytes > most_bytes_of_rounds && rounds_.size() > 1) {
    const auto oldest = rounds_.extract(rounds_.begin()).mapped();
    bytes -= oldest->size();
    std::erase_if(twins_, [&](const auto& entry) { return entry.second.check.round == oldest; });
    for (auto& [name, device] : devices_) {
      if (device.waiting && device.waiting->round == oldest) device.waiting.reset();
    }
  }
}

void AuditQueue::add(const RangeResult& result, TimePoint now, bool needs_checks) {
  if ((!needs_checks && !result.twin) || !rounds_.contains(result.batch)) return;
  const DeviceName name{result.worker, result.device};
  const bool is_new = !devices_.contains(name);
  Record& device = devices_[name];
  const bool is_first = !device.is_checked && result.compute_seconds <= cheap_range_seconds;
  if (!is_new && !is_first && !result.audit && !result.twin) return;

  Check check{.round = rounds_.at(result.batch),
              .range = result.range,
              .answers = {{name, fingerprint(result.result)}},
              .seconds = result.compute_seconds};
  if (check.answers.front().second == fault_fingerprint) return;  // the run will `doubt` it
  if (result.twin) {
    if (twins_.size() == most_twins) twins_.erase(twins_.begin());
    twins_[{result.batch, result.range.begin, result.range.end}] = {
        check, result.audit && needs_checks, now};
  }
  if (!needs_checks) return;
  // A twin is not enough here: two devices of one make may be wrong alike.
  if (is_first) {
    device.is_checked = true;
    check.need = Check::Need::first;
    urgent_.push_back(std::move(check));
  } else if (result.audit && !result.twin) {
    leave_to_cpu(std::move(check));
  } else if (is_new) {
    device.waiting = std::move(check);  // it may leave before its first audit
  }
}

void AuditQueue::add_repeat(const RangeResult& result) {
  const DeviceName name{result.worker, result.device};
  const auto twin = twins_.find({result.batch, result.range.begin, result.range.end});
  if (twin == twins_.end() || dismissed_.contains(name)) return;
  const auto [first, expected] = twin->second.check.answers.front();
  if (first == name) return;
  Check check = std::move(twins_.extract(twin).mapped().check);
  check.answers.emplace_back(name, fingerprint(result.result));
  if (check.answers.back().second == expected) {
    devices_[first].has_matched = devices_[name].has_matched = true;
  } else if (urgent_.size() < most_urgent_checks) {
    check.need = Check::Need::dispute;
    urgent_.push_front(std::move(check));
  }
}

void AuditQueue::doubt(const DeviceName& device, Range range, std::string complaint) {
  urgent_.push_front({.need = Check::Need::dispute,
                      .round = rounds_.rbegin()->second,
                      .range = range,
                      .answers = {{device, fault_fingerprint}},
                      .complaint = std::move(complaint)});
}

void AuditQueue::give_up_twins(TimePoint before) {
  for (auto twin = twins_.begin(); twin != twins_.end();) {
    if (twin->second.since >= before) {
      ++twin;
      continue;
    }
    if (twin->second.is_audit) leave_to_cpu(std::move(twin->second.check));
    twin = twins_.erase(twin);
  }
}

void AuditQueue::leave_to_cpu(Check check) {
  Record& device = devices_[check.answers.front().first];
  if (device.is_checked || device.has_matched) {
    device.waiting = std::move(check);
    return;
  }
  device.is_checked = true;
  device.waiting.reset();
  check.need = Check::Need::first;
  urgent_.push_back(std::move(check));
}

std::optional<Check> AuditQueue::take(double spare_seconds) {
  if (!urgent_.empty()) {
    Check check = std::move(urgent_.front());
    urgent_.pop_front();
    return check;
  }
  Record* next = nullptr;
  for (auto& [name, device] : devices_) {
    if (!device.waiting || device.waiting->seconds > spare_seconds) continue;
    if (next == nullptr || device.last_turn < next->last_turn) next = &device;
  }
  if (next == nullptr) return std::nullopt;
  next->last_turn = ++turns_;
  return std::exchange(next->waiting, std::nullopt);
}

bool AuditQueue::has_dispute() const {
  return !urgent_.empty() && urgent_.front().need == Check::Need::dispute;
}

void AuditQueue::dismiss(const DeviceName& device) {
  dismissed_.insert(device);
  devices_.erase(device);
  std::erase_if(twins_, [&](const auto& entry) {
    return entry.second.check.answers.front().first == device;
  });
  for (Check& check : urgent_) {
    std::erase_if(check.answers, [&](const auto& answer) { return answer.first == device; });
  }
  std::erase_if(urgent_, [](const Check& check) { return check.answers.empty(); });
}

}  // namespace dicemill
