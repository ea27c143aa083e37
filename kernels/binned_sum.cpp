#include "kernels/binned_sum.hpp"

#include <algorithm>

#include "kernels/portable/digits.h"

namespace dicemill {

BinnedSum::BinnedSum(double term) : magnitude_(dm_magnitude(term)) {
  const dm_digits digits = dm_digits_from(term, dm_top_place(magnitude_));
  digits_[0] = static_cast<std::int64_t>(digits.high);
  digits_[1] = static_cast<std::int64_t>(digits.middle);
  digits_[2] = static_cast<std::int64_t>(digits.low);
}

void BinnedSum::merge(const BinnedSum& other) {
  const int rise = dm_top_place(other.magnitude_) - dm_top_place(magnitude_);
  if (rise > 0) {
    for (int i = 2; i >= 0; --i) digits_[i] = i >= rise ? digits_[i - rise] : 0;
  }
  const int below = std::max(-rise, 0);
  for (int i = below; i < 3; ++i) digits_[i] += other.digits_[i - below];
  magnitude_ = std::max(magnitude_, other.magnitude_);
}

Quad BinnedSum::value() const {
  const std::uint64_t unit = 1023 - 1074 + 32 * dm_top_place(magnitude_);
  const Quad lower = Quad(digits_[1]) + Quad(digits_[2]) * 0x1p-32;
  return (Quad(digits_[0]) + lower * 0x1p-32) * dm_from_bits(unit << 52U);
}

double BinnedSum::largest() const { return dm_from_bits(static_cast<std::uint64_t>(magnitude_)); }

}  // namespace dicemill
