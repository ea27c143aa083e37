#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "common/base/range_set.hpp"

namespace dicemill {

/// The items of one batch that nobody holds. It hands them out in aligned powers of two, clipped
/// at the batch's end, so that any two of its ranges nest or are disjoint.
class Backlog {
 public:
  Backlog(std::uint64_t items, const std::vector<Range>& done);

  /// Of the whole batch.
  [[nodiscard]] std::uint64_t items() const { return items_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// At most `wanted` items, and at least one. There must be some left.
  Range take(std::uint64_t wanted);
  /// Takes just this range, or returns false if some of it is not here.
  bool claim(Range range);
  /// It goes out again before any fresh work.
  void give_back(Range range);
  /// Takes back a range that killed an executor, in parts that go out next: so the search for the
  /// item at fault runs depth first.
  void give_back_in_parts(Range range);

 private:
  Range take_fresh(std::uint64_t wanted);

  std::uint64_t items_;
  std::uint64_t size_ = 0;
  /// The items that were never leased, and the ranges that came back.
  RangeSet fresh_;
  std::deque<Range> returned_;
};

}  // namespace dicemill
