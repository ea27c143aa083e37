#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "common/base/range.hpp"

namespace dicemill {

/// A set of items, stored as the fewest ranges that cover it.
class RangeSet {
 public:
  void add(Range range);
  void remove(Range range);

  [[nodiscard]] bool contains(Range range) const;
  /// The number of items.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// In rising order.
  [[nodiscard]] std::vector<Range> ranges() const;

 private:
  std::map<std::uint64_t, std::uint64_t> begin_by_end_;
  std::uint64_t size_ = 0;
};

}  // namespace dicemill
