#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/clock.hpp"
#include "common/protocol/messages.hpp"

namespace dicemill {

/// Items that come a few at a time, and wait to travel as one batch: a batch costs as much as
/// hundreds of quick items. They wait only while the farm has many more to get on with.
class TaskBatcher {
 public:
  static constexpr Duration least_patience = std::chrono::milliseconds(1);
  static constexpr Duration most_patience = std::chrono::milliseconds(20);

  /// `queueing` is how long work has lately waited in the farm, as these items would too.
  TaskBatcher(wire::JobId job, wire::BatchId batch, Duration queueing, TimePoint now)
      : batch_{.job = job, .batch = batch, .largest_range = most_items},
        deadline_(now + std::clamp(queueing / 4, least_patience, most_patience)) {}

  void add(std::string input) {
    bytes_ += batch_.inputs.emplace_back(std::move(input)).size();
    ++batch_.items;
  }

  /// `items_out` are those of its job that were sent, and have no result yet.
  [[nodiscard]] bool is_due(std::uint64_t items_out, TimePoint now) const {
    return batch_.items * items_out_per_item_held >= items_out || batch_.items >= most_items ||
           bytes_ >= enough_bytes || now >= deadline_;
  }
  [[nodiscard]] TimePoint deadline() const { return deadline_; }
  [[nodiscard]] const wire::Submit& batch() const { return batch_; }
  wire::Submit finish() && { return std::move(batch_); }

 private:
  static constexpr std::uint64_t items_out_per_item_held = 8;
  static constexpr std::uint64_t most_items = 1U << 16U;
  static constexpr std::size_t enough_bytes = 64U << 10U;

  wire::Submit batch_;
  std::size_t bytes_ = 0;
  TimePoint deadline_;
};

/// Times one batch after another, from its sending until a device begins on it.
class QueueGauge {
 public:
  void sent(wire::BatchId batch, TimePoint now) {
    if (!timed_) timed_ = {batch, now};
  }
  /// A later batch's result will do, since the one that is timed may have been dropped.
  void answered(const wire::Result& result, TimePoint now) {
    if (!timed_ || result.batch < timed_->first) return;
    const double seconds = std::max(0.0, in_seconds(now - timed_->second) - result.seconds);
    queueing_ = std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
    timed_.reset();
  }
  [[nodiscard]] Duration queueing() const { return queueing_; }

 private:
  std::optional<std::pair<wire::BatchId, TimePoint>> timed_;
  Duration queueing_{};
};

}  // namespace dicemill
