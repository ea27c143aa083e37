#pragma once

#include <vector>

#include "sampler/sampler.hpp"

namespace dicemill {

/// Puts a round's result together from the replies for its ranges, which may come in any order.
class RoundCollector {
 public:
  RoundCollector(const Shape& shape, const Round& round);

  /// Each item must be added once. Throws an Error if the reply does not fit its range.
  void add(Range range, const Reply& reply);

  [[nodiscard]] bool is_whole() const { return items_left_ == 0; }
  RoundResult take() { return std::move(result_); }

 private:
  struct OpenStrand {
    std::uint64_t samples = 0;
    std::uint64_t samples_left = 0;
    std::vector<SlotSum> sums;
  };

  void add_values(Range range, const std::vector<double>& values);
  void add_sums(Range range, const std::vector<SlotSum>& sums);
  [[nodiscard]] StrandResult close(const OpenStrand& strand) const;

  Shape shape_;
  StrandIndex index_;
  bool wants_values_;
  std::uint64_t items_left_;
  std::vector<OpenStrand> open_;
  RoundResult result_;
};

}  // namespace dicemill
