#include "broker/scheduler/state/backlog.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace dicemill {
namespace {

constexpr std::uint64_t parts_of_a_crashed_range = 16;

// The longest range that may start where `free` does. Only the batch's end may clip it.
Range leading_block(Range free, std::uint64_t wanted, std::uint64_t items) {
  const std::uint64_t alignment = free.begin == 0 ? UINT64_MAX : free.begin & -free.begin;
  const std::uint64_t most = std::min(wanted, alignment);
  if (free.end == items && free.size() <= most) return free;
  return {free.begin, free.begin + std::bit_floor(std::min(most, free.size()))};
}

}  // namespace

Backlog::Backlog(std::uint64_t items, const std::vector<Range>& done) : items_(items) {
  fresh_.add({0, items});
  for (const Range range : done) fresh_.remove(range);
  size_ = fresh_.size();
}

Range Backlog::take(std::uint64_t wanted) {
  wanted = std::max<std::uint64_t>(wanted, 1);
  Range range;
  if (returned_.empty()) {
    range = take_fresh(wanted);
  } else {
    Range& first = returned_.front();
    range = leading_block(first, wanted, items_);
    first.begin = range.end;
    if (first.size() == 0) returned_.pop_front();
  }
  size_ -= range.size();
  return range;
}

// Skips ahead to a boundary of the wanted size, as a buddy allocator does. Otherwise a slow
// device's small ranges would keep breaking a fast one's alignment.
Range Backlog::take_fresh(std::uint64_t wanted) {
  const std::vector<Range> gaps = fresh_.ranges();
  for (std::uint64_t size = std::bit_floor(wanted);; size /= 2) {
    for (const Range gap : gaps) {
      const std::uint64_t skipped = -gap.begin & (size - 1);
      if (skipped >= gap.size()) continue;
      const Range block = leading_block({gap.begin + skipped, gap.end}, wanted, items_);
      if (block.size() < size) continue;
      fresh_.remove(block);
      return block;
    }
  }
}

bool Backlog::claim(Range range) {
  RangeSet all = fresh_;
  for (const Range waiting : returned_) all.add(waiting);
  if (!all.contains(range)) return false;
  fresh_.remove(range);
  for (const Range waiting : std::exchange(returned_, {})) {
    for (const Range part : {Range{waiting.begin, std::min(waiting.end, range.begin)},
                             Range{std::max(waiting.begin, range.end), waiting.end}}) {
      if (part.begin < part.end) returned_.push_back(part);
    }
  }
  size_ -= range.size();
  return true;
}

void Backlog::give_back(Range range) {
  // It goes behind the smaller ranges, so that it does not delay the search for a crashing item.
  const auto place = std::find_if(returned_.begin(), returned_.end(),
                                  [&](Range waiting) { return waiting.size() > range.size(); });
  returned_.insert(place, range);
  size_ += range.size();
}

void Backlog::give_back_in_parts(Range range) {
  size_ += range.size();
  const std::uint64_t part = std::bit_ceil((range.size() - 1) / parts_of_a_crashed_range + 1);
  for (std::uint64_t end = range.end; end > range.begin;) {
    const std::uint64_t begin = (end - 1) & -part;
    returned_.push_front({begin, end});
    end = begin;
  }
}

}  // namespace dicemill
