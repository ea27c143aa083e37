#pragma once

#include <vector>

#include "common/base/range_set.hpp"
#include "kernels/round.hpp"

namespace dicemill {

/// What has come in of a round.
struct RoundState {
  /// Of the strands that are whole, or the values so far.
  RoundResult result;
  /// Of the strands that are not, in order of strand and slot.
  std::vector<SlotSum> open_sums;
  std::vector<Range> done;
};

/// Puts a round's result together from the replies for its ranges, which may come in any order.
class RoundCollector {
 public:
  RoundCollector(const Shape& shape, const Round& round);

  /// Goes on from an earlier collector of the same round. Nothing must have been added yet.
  void restore(RoundState state);

  /// Each item must be added once. Throws an Error, and changes nothing, if the reply does not fit
  /// its range.
  void add(Range range, const Reply& reply);

  [[nodiscard]] const RangeSet& done() const { return done_; }
  [[nodiscard]] bool is_whole() const { return done_.size() == items_; }
  [[nodiscard]] const RoundResult& result() const { return result_; }
  [[nodiscard]] std::vector<SlotSum> open_sums() const;
  RoundResult take() { return std::move(result_); }

 private:
  struct OpenStrand {
    std::uint64_t samples = 0;
    std::uint64_t samples_left = 0;
    std::vector<SlotSum> sums;
  };

  void check_sums(Range range, const std::vector<SlotSum>& sums) const;
  void add_values(Range range, const std::vector<double>& values);
  void add_kept(Range range, const Reply& reply);
  void add_sums(Range range, const std::vector<SlotSum>& sums);
  [[nodiscard]] StrandResult close(const OpenStrand& strand) const;

  Shape shape_;
  StrandIndex index_;
  bool wants_values_;
  bool has_sieve_;
  std::uint64_t items_;
  RangeSet done_;
  std::vector<OpenStrand> open_;
  RoundResult result_;
};

}  // namespace dicemill
