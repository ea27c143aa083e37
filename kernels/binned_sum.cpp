#include "kernels/binned_sum.hpp"

#include "kernels/portable/digits.h"

namespace dicemill {

inline void BinnedSum::make_room_for(std::int64_t magnitude) {
  if (magnitude <= magnitude_) return;
  const int rise = dm_top_place(magnitude) - dm_top_place(magnitude_);
  for (int i = 2; i >= 0; --i) digits_[i] = i >= rise ? digits_[i - rise] : 0;
  magnitude_ = magnitude;
}

void BinnedSum::add(double term) {
  make_room_for(dm_magnitude(term));
  // dm_digits_from, by conversions: every tally comes this way, and plain x86-64 cannot truncate.
  double rest = term * dm_digit_scale(dm_top_place(magnitude_));
  for (int i = 0; i < 3 && rest != 0; ++i) {
    const auto digit = static_cast<std::int64_t>(rest);
    digits_[i] += digit;
    rest = (rest - static_cast<double>(digit)) * 0x1p32;
  }
}

void BinnedSum::merge(const BinnedSum& other) {
  make_room_for(other.magnitude_);
  const int below = dm_top_place(magnitude_) - dm_top_place(other.magnitude_);
  for (int i = below; i < 3; ++i) digits_[i] += other.digits_[i - below];
}

Quad BinnedSum::value() const {
  const std::uint64_t unit = 1023 - 1074 + 32 * dm_top_place(magnitude_);
  const Quad lower = Quad(digits_[1]) + Quad(digits_[2]) * 0x1p-32;
  return (Quad(digits_[0]) + lower * 0x1p-32) * dm_from_bits(unit << 52U);
}

double BinnedSum::largest() const { return dm_from_bits(static_cast<std::uint64_t>(magnitude_)); }

}  // namespace dicemill
