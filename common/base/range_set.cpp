#include "common/base/range_set.hpp"

#include <algorithm>

namespace dicemill {

void RangeSet::add(Range range) {
  if (range.begin >= range.end) return;
  auto next = begin_by_end_.lower_bound(range.begin);
  while (next != begin_by_end_.end() && next->second <= range.end) {
    range = {std::min(range.begin, next->second), std::max(range.end, next->first)};
    size_ -= next->first - next->second;
    next = begin_by_end_.erase(next);
  }
  begin_by_end_[range.end] = range.begin;
  size_ += range.size();
}

void RangeSet::remove(Range range) {
  if (range.begin >= range.end) return;
  auto next = begin_by_end_.upper_bound(range.begin);
  while (next != begin_by_end_.end() && next->second < range.end) {
    const Range held{next->second, next->first};
    size_ -= std::min(held.end, range.end) - std::max(held.begin, range.begin);
    if (held.begin < range.begin) begin_by_end_[range.begin] = held.begin;
    if (held.end > range.end) {
      next->second = range.end;
      return;
    }
    next = begin_by_end_.erase(next);
  }
}

bool RangeSet::contains(Range range) const {
  const auto holder = begin_by_end_.lower_bound(range.end);
  return holder != begin_by_end_.end() && holder->second <= range.begin;
}

std::vector<Range> RangeSet::ranges() const {
  std::vector<Range> all;
  all.reserve(begin_by_end_.size());
  for (const auto& [end, begin] : begin_by_end_) all.push_back({begin, end});
  return all;
}

}  // namespace dicemill
