#include "sampler/rounds/round_collector.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

[[noreturn]] void refuse_reply() {
  throw Error("a result does not fit its round; run the same version of dicemill on every host");
}

}  // namespace

RoundCollector::RoundCollector(const Shape& shape, const Round& round)
    : shape_(shape),
      index_(round.strands),
      wants_values_(round.wants_values),
      has_sieve_(has_sieve(round)),
      items_(round.samples()) {
  if (has_sieve_) return;
  if (wants_values_) {
    result_.values.resize(items_ * shape.outputs);
    return;
  }
  result_.strands.resize(round.strands.size());
  for (const Strand& strand : round.strands) open_.push_back({strand.samples, strand.samples, {}});
}

void RoundCollector::add(Range range, const Reply& reply) {
  if (has_sieve_) {
    add_kept(range, reply);
  } else if (wants_values_) {
    add_values(range, reply.values);
  } else {
    add_sums(range, reply.sums);
  }
  done_.add(range);
}

std::vector<SlotSum> RoundCollector::open_sums() const {
  std::vector<SlotSum> sums;
  for (const OpenStrand& strand : open_) {
    sums.insert(sums.end(), strand.sums.begin(), strand.sums.end());
  }
  return sums;
}

void RoundCollector::restore(RoundState state) {
  result_ = std::move(state.result);
  for (const SlotSum& sum : state.open_sums) open_.at(sum.strand).sums.push_back(sum);
  for (Range range : state.done) {
    done_.add(range);
    while (!wants_values_ && range.size() > 0) {
      const StrandPiece piece = index_.first_piece(range);
      open_[piece.strand].samples_left -= piece.samples;
      range.begin += piece.samples;
    }
  }
}

void RoundCollector::add_values(Range range, const std::vector<double>& values) {
  if (values.size() != range.size() * shape_.outputs) refuse_reply();
  std::copy(values.begin(), values.end(), &result_.values[range.begin * shape_.outputs]);
}

void RoundCollector::add_kept(Range range, const Reply& reply) {
  const std::vector<std::uint64_t>& kept = reply.kept;
  if (reply.values.size() != kept.size() * shape_.outputs) refuse_reply();
  if (kept.empty()) return;
  if (kept.front() < range.begin || kept.back() >= range.end ||
      std::adjacent_find(kept.begin(), kept.end(), std::greater_equal()) != kept.end()) {
    refuse_reply();
  }
  const auto place = std::lower_bound(result_.kept.begin(), result_.kept.end(), range.begin);
  const auto before = (place - result_.kept.begin()) * static_cast<std::ptrdiff_t>(shape_.outputs);
  result_.values.insert(result_.values.begin() + before, reply.values.begin(), reply.values.end());
  result_.kept.insert(place, kept.begin(), kept.end());
}

void RoundCollector::check_sums(Range range, const std::vector<SlotSum>& sums) const {
  if (sums.empty()) return;
  const auto strand_of = [&](std::uint64_t item) {
    return index_.first_piece({item, item + 1}).strand;
  };
  const auto is_out_of_order = [](const SlotSum& one, const SlotSum& next) {
    return std::pair(next.strand, next.slot) <= std::pair(one.strand, one.slot);
  };
  const auto has_no_place = [&](const SlotSum& sum) { return sum.slot >= shape_.slots; };
  if (sums.front().strand < strand_of(range.begin) ||
      sums.back().strand > strand_of(range.end - 1) ||
      std::adjacent_find(sums.begin(), sums.end(), is_out_of_order) != sums.end() ||
      std::any_of(sums.begin(), sums.end(), has_no_place)) {
    refuse_reply();
  }
}

void RoundCollector::add_sums(Range range, const std::vector<SlotSum>& sums) {
  check_sums(range, sums);
  auto next = sums.begin();
  while (range.size() > 0) {
    const StrandPiece piece = index_.first_piece(range);
    const auto first = next;
    while (next != sums.end() && next->strand <= piece.strand) ++next;
    OpenStrand& strand = open_[piece.strand];
    merge_sums(strand.sums, {first, next});
    strand.samples_left -= piece.samples;
    if (strand.samples_left == 0) result_.strands[piece.strand] = close(std::exchange(strand, {}));
    range.begin += piece.samples;
  }
}

StrandResult RoundCollector::close(const OpenStrand& strand) const {
  StrandResult result{.sums = std::vector<Quad>(shape_.outputs),
                      .largest = std::vector<double>(shape_.outputs)};
  for (const auto& [unused, slot, sum] : strand.sums) {
    if (slot < shape_.outputs) {
      result.sums[slot] = sum.value();
      result.largest[slot] = sum.largest();
    } else {
      result.bins.push_back({static_cast<std::uint32_t>(slot - shape_.outputs),
                             static_cast<double>(sum.value() / strand.samples)});
    }
  }
  return result;
}

}  // namespace dicemill
