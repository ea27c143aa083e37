// The digits of a binned sum, which is the same in any order and however it is split.
//
// Every double is a whole multiple of 2^-1074, and so a number in base 2^32 whose digit k is worth
// 2^(32 k - 1074). A sum adds digits to digits, without carries, and keeps the three places from
// its largest term's first digit down. What falls below them is cut off from each term alone.
#ifndef DM_DIGITS_H
#define DM_DIGITS_H

#include "math.h"

// Whole numbers below 2^32, with the sign of their term.
typedef struct {
  double high, middle, low;
} dm_digits;

// Orders as the magnitude does, with infinities and NaNs last.
DM_INLINE dm_i64 dm_magnitude(double value) { return (dm_i64)(dm_bits(value) << 1 >> 1); }

#define DM_INFINITE_MAGNITUDE ((dm_i64)0x7ff << 52)

// The highest of the three places that are kept when this is the largest magnitude.
DM_INLINE int dm_top_place(dm_i64 magnitude) {
  const int place = ((int)(magnitude >> 52) + 51) >> 5;
  return place < 2 ? 2 : place;
}

// The factor that makes the digit at this place the whole part.
DM_INLINE double dm_digit_scale(int place) {
  return dm_from_bits((dm_u64)(1023 + 1074 - 32 * place) << 52);
}

DM_INLINE dm_digits dm_digits_from(double value, int top_place) {
  const double scaled = value * dm_digit_scale(top_place);
  const double high = dm_trunc(scaled), rest = (scaled - high) * 0x1p32;
  const double middle = dm_trunc(rest);
  const dm_digits digits = {high, middle, dm_trunc((rest - middle) * 0x1p32)};
  return digits;
}

// Far out on an unbounded axis the weight may overflow where the value has long been zero.
DM_INLINE double dm_weighted(double value, double weight) {
  return value == 0 ? 0 : value * weight;
}

#endif
