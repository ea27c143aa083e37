#include "common/protocol/flow.hpp"

#include <algorithm>
#include <utility>

#include "common/protocol/messages.hpp"

namespace dicemill {
namespace {

// Makes up for late wake-ups.
constexpr double seconds_saved_up = 0.02;
// Enough of a queue that the link does not run dry while an acknowledgement is on its way.
constexpr double seconds_queued = 0.0007;
constexpr int samples_per_step = 4;

}  // namespace

void TokenBucket::earn(TimePoint now) {
  const double seconds = in_seconds(now - std::exchange(counted_, now));
  credit_ = rate_ == 0 ? 0 : std::min(credit_ + rate_ * seconds, rate_ * seconds_saved_up);
}

void TokenBucket::set_rate(std::uint64_t rate, TimePoint now) {
  earn(now);
  rate_ = static_cast<double>(rate);
  // A debt from a high rate must not stall a low one.
  credit_ = std::max(credit_, -rate_ / 2);
}

void TokenBucket::spend(std::size_t bytes, TimePoint now) {
  earn(now);
  credit_ -= static_cast<double>(bytes);
}

TimePoint TokenBucket::ready_at() const {
  if (rate_ == 0 || credit_ >= 0) return TimePoint::min();
  return counted_ + std::chrono::ceil<Duration>(std::chrono::duration<double>(-credit_ / rate_));
}

bool PartWindow::has_room(bool gentle) const {
  return under_way_ + part_size(gentle) / 2 <= (gentle ? gentle_size_ : widest);
}

std::size_t PartWindow::part_size(bool gentle) const {
  return gentle ? std::min(gentle_size_ / 2, wire::chunk_size) : wire::chunk_size;
}

void PartWindow::sent(std::size_t bytes, bool gentle, TimePoint now) {
  under_way_ += bytes;
  parts_.push_back({now, bytes, gentle, !has_room(gentle)});
}

// The quickest of a few, since a busy host delays some answers even on an empty link.
void PartWindow::taken(TimePoint now) {
  if (parts_.empty()) return;
  const Sent part = parts_.front();
  parts_.pop_front();
  under_way_ -= part.bytes;
  unloaded_ = std::min(unloaded_, now - part.at);
  if (!part.gentle || !part.filled_window) return;
  loaded_ = std::min(loaded_, now - part.at);
  if (++samples_ < samples_per_step) return;

  const double wanted = in_seconds(unloaded_) + seconds_queued;
  const double factor = std::clamp(wanted / std::max(in_seconds(loaded_), 1e-9), 0.5, 1.25);
  const auto size = static_cast<std::size_t>(static_cast<double>(gentle_size_) * factor);
  gentle_size_ = std::clamp(size, narrowest, widest);
  loaded_ = Duration::max();
  samples_ = 0;
}

}  // namespace dicemill
