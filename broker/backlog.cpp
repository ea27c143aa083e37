#include "broker/backlog.hpp"

#include <algorithm>
#include <bit>

namespace dicemill {
namespace {

constexpr std::uint64_t parts_of_a_suspect = 16;
// One death may be the host's fault.
constexpr int crashes_to_convict = 2;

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

Piece Backlog::take(std::uint64_t wanted) {
  wanted = std::max<std::uint64_t>(wanted, 1);
  Piece piece;
  if (urgent_.empty()) {
    piece.range = take_fresh(wanted);
  } else {
    Piece& first = urgent_.front();
    piece = {leading_block(first.range, wanted, items_), first.crashes};
    first.range.begin = piece.range.end;
    if (first.range.size() == 0) urgent_.pop_front();
  }
  size_ -= piece.range.size();
  return piece;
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

void Backlog::give_back(Piece piece) {
  // Behind the smaller ones, so that a returned neighbour does not interrupt a search.
  const auto place = std::find_if(urgent_.begin(), urgent_.end(), [&](const Piece& waiting) {
    return waiting.range.size() > piece.range.size();
  });
  urgent_.insert(place, piece);
  size_ += piece.range.size();
}

bool Backlog::suspect(Piece piece) {
  const Range range = piece.range;
  size_ += range.size();
  if (range.size() == 1) {
    urgent_.push_front({range, piece.crashes + 1});
    return piece.crashes + 1 < crashes_to_convict;
  }
  const std::uint64_t part = std::bit_ceil((range.size() - 1) / parts_of_a_suspect + 1);
  for (std::uint64_t end = range.end; end > range.begin;) {
    const std::uint64_t begin = (end - 1) & -part;
    urgent_.push_front({{begin, end}});
    end = begin;
  }
  return true;
}

}  // namespace dicemill
