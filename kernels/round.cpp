#include "kernels/round.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace dicemill {

std::uint64_t Round::samples() const {
  std::uint64_t total = 0;
  for (const Strand& strand : strands) total += strand.samples;
  return total;
}

StrandIndex::StrandIndex(const std::vector<Strand>& strands) : strands_(strands) {
  std::uint64_t end = 0;
  for (const Strand& strand : strands) ends_.push_back(end += strand.samples);
}

Piece StrandIndex::first_piece(Range range) const {
  const auto end = std::upper_bound(ends_.begin(), ends_.end(), range.begin);
  if (end == ends_.end()) throw Error("item {} lies beyond its round", range.begin);
  const auto index = static_cast<std::uint32_t>(end - ends_.begin());
  const Strand& strand = strands_[index];
  return {.strand = index,
          .first_item = range.begin,
          .first_address = strand.first_address + strand.samples - (*end - range.begin),
          .samples = std::min(range.end, *end) - range.begin};
}

void merge_sums(std::vector<SlotSum>& sums, std::span<const SlotSum> more) {
  const auto before = [](const SlotSum& left, const SlotSum& right) {
    return std::pair(left.strand, left.slot) < std::pair(right.strand, right.slot);
  };
  if (more.empty()) return;
  // What comes before all of `more` stays where it is: mostly, that is nearly everything.
  const auto kept = std::lower_bound(sums.begin(), sums.end(), more.front(), before) - sums.begin();
  const auto middle = sums.insert(sums.end(), more.begin(), more.end());
  std::inplace_merge(sums.begin() + kept, middle, sums.end(), before);
  auto last = sums.begin() + kept;
  for (auto next = last + 1; next != sums.end(); ++next) {
    if (before(*last, *next)) {
      *++last = *next;
    } else {
      last->sum.merge(next->sum);
    }
  }
  sums.erase(last + 1, sums.end());
}

}  // namespace dicemill
