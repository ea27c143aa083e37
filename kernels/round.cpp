#include "kernels/round.hpp"

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "kernels/pick_freeze.hpp"
#include "kernels/portable/cpu/block.h"

namespace dicemill {

void check_round(const Round& round, const Shape& shape) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw Error("a round does not fit its model: {}", what);
  };
  require(round.parameters.size() == shape.parameters, "it has other parameters");
  const std::size_t bins = round.map.bins;
  require(round.map.lines.size() == 2 * bins * shape.axes && (bins & (bins - 1)) == 0,
          "its map needs a power of two of bins, and two numbers for each bin of each axis");
  if (const Mixture& mixture = round.mixture; has_links(round) || mixture.components > 0) {
    const bool is_mixed = mixture.components > 0;
    const std::size_t each = std::size_t{2} * DM_SIZES + shape.axes * (1 + mixture.band);
    const std::size_t own = is_mixed ? 1 + DM_SIZES + mixture.components * each : 0;
    require(mixture.numbers.size() == shape.axes * DM_LINK_NUMBERS + own && mixture.band > 0,
            "its mixture has the wrong count of numbers");
    require(bins == 0 && round.pinned_axes == 0 && round.boxes.empty() == is_mixed,
            "its links need either a mixture or boxes, and nothing else");
  }
  require(round.pinned_axes <= (round.boxes.empty() ? 0 : shape.axes),
          "it pins more axes than its boxes have");
  if (const auto& [generator, order] = round.lattice; !generator.empty()) {
    require(generator.size() == shape.axes && (order == 0 || order == 2 || order == 4),
            "its lattice needs a number for each axis, and an order of 0, 2 or 4");
    require(round.sequence == Sequence::sobol && !has_links(round) && round.boxes.empty(),
            "its lattice needs the Sobol sequence, and no mixture or boxes");
  }
  const auto& [thresholds, twins] = round.sieve;
  require(!has_sieve(round) || (round.wants_values && thresholds.size() == shape.outputs),
          "its sieve needs values, and a threshold for each output");
  require(twins.empty() || (has_sieve(round) && twins.size() == round.boxes.size()),
          "its sieve needs a twin for each box, or none");
  const bool is_for_indices = round.has_variants || !round.sensitivity_units.empty();
  require(!is_for_indices || (round.sequence == Sequence::sobol && !is_weighted(round) &&
                              round.boxes.empty() && round.wants_values == round.has_variants),
          "its Sobol indices need plain Sobol points");
  require(round.sensitivity_units.empty() ||
              (round.sensitivity_units.size() == shape.outputs &&
               sensitivity_slots(round, shape.axes) <= shape.slots - shape.outputs),
          "it asks for Sobol indices that the model has no room for");
  const std::size_t boxes =
      round.boxes.size() / std::max<std::size_t>(box_size(round, shape.axes), 1);
  for (const Strand& strand : round.strands) {
    require(strand.samples > 0, "a strand has no samples");
    require(round.boxes.empty() || strand.box < boxes, "a strand lies in a box that it lacks");
  }
}

StrandIndex::StrandIndex(const std::vector<Strand>& strands) : strands_(strands) {
  std::uint64_t end = 0;
  for (const Strand& strand : strands) ends_.push_back(end += strand.samples);
}

StrandPiece StrandIndex::first_piece(Range range) const {
  const auto end = std::upper_bound(ends_.begin(), ends_.end(), range.begin);
  if (end == ends_.end()) throw Error("item {} lies beyond its round", range.begin);
  const auto index = static_cast<std::uint32_t>(end - ends_.begin());
  const Strand& strand = strands_[index];
  const std::uint64_t address = strand.first_address + strand.samples - (*end - range.begin);
  constexpr std::uint64_t half = std::uint64_t{1} << 32U;
  return {.strand = index,
          .first_item = range.begin,
          .first_address = address,
          .samples = std::min(std::min(range.end, *end) - range.begin, half - address % half),
          .box = strand.box};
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
