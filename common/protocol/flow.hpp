#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "common/base/clock.hpp"

namespace dicemill {

/// Keeps bytes to a rate. What is sent is paid for afterwards, so a message of any size gets by.
class TokenBucket {
 public:
  /// In bytes a second; 0 for no limit.
  void set_rate(std::uint64_t rate, TimePoint now);
  void spend(std::size_t bytes, TimePoint now);
  /// From then on, more may be sent.
  [[nodiscard]] TimePoint ready_at() const;

 private:
  void earn(TimePoint now);

  double rate_ = 0;
  double credit_ = 0;
  TimePoint counted_;
};

/// Bounds the parts that a connection has under way, which is what a short message may find ahead
/// of it. For gentle parts, it looks for the size that fills the link and hardly any queue.
class PartWindow {
 public:
  [[nodiscard]] bool has_room(bool gentle) const;
  [[nodiscard]] std::size_t part_size(bool gentle) const;
  [[nodiscard]] bool is_empty() const { return parts_.empty(); }

  void sent(std::size_t bytes, bool gentle, TimePoint now);
  /// Of the oldest part.
  void taken(TimePoint now);

 private:
  static constexpr std::size_t narrowest = std::size_t{8} << 10U;
  static constexpr std::size_t widest = std::size_t{2} << 20U;

  struct Sent {
    TimePoint at;
    std::size_t bytes = 0;
    bool gentle = false;
    bool filled_window = false;
  };

  std::deque<Sent> parts_;
  std::size_t under_way_ = 0;
  std::size_t gentle_size_ = narrowest;
  /// The quickest round trip ever, which stands for an empty link.
  Duration unloaded_ = Duration::max();
  /// The quickest of the last few that had a full window ahead of them.
  Duration loaded_ = Duration::max();
  int samples_ = 0;
};

}  // namespace dicemill
