#include "kernels/binned_sum.hpp"

#include <algorithm>

#include "kernels/portable/digits.h"

namespace dicemill {

BinnedSum::BinnedSum(double term) : magnitude_(dm_magnitude(term)) {
  // dm_digits_from, in whole numbers: every tally comes this way, and plain x86-64 cannot truncate.
  const int exponent = static_cast<int>(magnitude_ >> 52);
  const std::uint64_t leading_bit = exponent == 0 ? 0 : DM_FRACTION_BITS + 1;
  const unsigned __int128 mantissa = (dm_bits(term) & DM_FRACTION_BITS) | leading_bit;
  const int lowest_place = dm_top_place(magnitude_) - 2;
  const auto all = mantissa << (std::max(exponent, 1) - 1 - 32 * lowest_place);
  const Digits sign = term < 0 ? -1 : 1;
  for (int i = 0; i < 3; ++i) digits_[i] = sign * static_cast<std::uint32_t>(all >> (64 - 32 * i));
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
