#pragma once

#include <cstdint>

#include "dicemill/round.hpp"

namespace dicemill {

/// A sum of finite doubles that does not depend on their order or grouping. It keeps at least 64
/// bits below the largest term's first; kernels/portable/digits.h says how.
class BinnedSum {
 public:
  BinnedSum() = default;
  explicit BinnedSum(double term) { add(term); }
  /// From the largest term's dm_magnitude and the sums of digits, highest place first.
  BinnedSum(std::int64_t magnitude, std::int64_t high, std::int64_t middle, std::int64_t low)
      : digits_{high, middle, low}, magnitude_(magnitude) {}

  void add(double term);
  void merge(const BinnedSum& other);

  [[nodiscard]] Quad value() const;
  /// The largest absolute value among the terms.
  [[nodiscard]] double largest() const;
  [[nodiscard]] bool is_empty() const { return magnitude_ == 0; }
  bool operator==(const BinnedSum&) const = default;

 private:
  void make_room_for(std::int64_t magnitude);

  // Packed to 8 bytes' alignment, so that no padding travels with it.
  using Digits [[gnu::aligned(8)]] = __int128;
  Digits digits_[3] = {};
  std::int64_t magnitude_ = 0;
};

}  // namespace dicemill
