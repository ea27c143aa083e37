// Functions whose result is exact or correctly rounded.
#ifndef DM_MATH_EXACT_H
#define DM_MATH_EXACT_H

#include "../port.h"

#define DM_SIGN_BIT ((dm_u64)1 << 63)
#define DM_FRACTION_BITS (((dm_u64)1 << 52) - 1)
#define DM_SMALLEST_NORMAL 0x1p-1022
#define DM_INFINITY dm_from_bits((dm_u64)0x7ff << 52)
#define DM_NAN dm_from_bits((dm_u64)0xfff << 51)

// Adding this rounds to a whole number and leaves it in the sum's lowest bits. It stands in for a
// conversion to a 64-bit integer, which AVX2 lacks.
#define DM_ROUNDER 0x1.8p52

DM_INLINE double dm_fabs(double x) { return DM_BUILTIN(fabs)(x); }
DM_INLINE double dm_floor(double x) { return DM_BUILTIN(floor)(x); }
DM_INLINE double dm_ceil(double x) { return DM_BUILTIN(ceil)(x); }
DM_INLINE double dm_trunc(double x) { return DM_BUILTIN(trunc)(x); }
DM_INLINE double dm_rint(double x) { return DM_BUILTIN(rint)(x); }
DM_INLINE double dm_nearbyint(double x) { return dm_rint(x); }
DM_INLINE double dm_sqrt(double x) { return DM_BUILTIN(sqrt)(x); }
DM_INLINE double dm_fma(double x, double y, double z) { return DM_BUILTIN(fma)(x, y, z); }
DM_INLINE double dm_fmod(double x, double y) { return DM_BUILTIN(fmod)(x, y); }

DM_INLINE int dm_isnan(double x) { return x != x; }
DM_INLINE int dm_isinf(double x) { return dm_fabs(x) == DM_INFINITY; }
DM_INLINE int dm_isfinite(double x) { return dm_fabs(x) < DM_INFINITY; }

// Devices disagree on the sign of a NaN, so here and in dm_copysign every NaN counts as positive.
DM_INLINE int dm_signbit(double x) { return !dm_isnan(x) && (dm_bits(x) >> 63); }

// x, negated if the sign bit of y is set.
DM_INLINE double dm_times_sign(double x, double y) {
  return dm_from_bits(dm_bits(x) ^ (dm_bits(y) & DM_SIGN_BIT));
}

DM_INLINE double dm_copysign(double x, double y) {
  return dm_times_sign(dm_fabs(x), dm_isnan(y) ? 0.0 : y);
}

// A zero has the sign of x, on which glibc and PoCL do not always agree.
DM_INLINE double dm_remainder(double x, double y) {
  double rest = DM_BUILTIN(remainder)(x, y);
  return rest == 0 ? dm_times_sign(0.0, x) : rest;
}

// C leaves the order of the two zeros open; here -0 is the smaller. Against most constants, as in
// fmax(x, 0), one instruction gives the same.
DM_INLINE double dm_fmin(double x, double y) {
  if (DM_IS_CONSTANT(x) && !dm_isnan(x) && dm_bits(x) != 0) return y < x ? y : x;
  if (DM_IS_CONSTANT(y) && !dm_isnan(y) && dm_bits(y) != 0) return x < y ? x : y;
  double smaller = dm_isnan(y) || x < y ? x : y;
  return x == y ? dm_from_bits(dm_bits(x) | dm_bits(y)) : smaller;
}

DM_INLINE double dm_fmax(double x, double y) {
  if (DM_IS_CONSTANT(x) && !dm_isnan(x) && dm_bits(x) != DM_SIGN_BIT) return y > x ? y : x;
  if (DM_IS_CONSTANT(y) && !dm_isnan(y) && dm_bits(y) != DM_SIGN_BIT) return x > y ? x : y;
  double larger = dm_isnan(y) || x > y ? x : y;
  return x == y ? dm_from_bits(dm_bits(x) & dm_bits(y)) : larger;
}

DM_INLINE double dm_fdim(double x, double y) { return x <= y ? 0.0 : x - y; }

// A NaN passes through.
DM_INLINE double dm_clamp(double x, double lowest, double highest) {
  x = x < lowest ? lowest : x;
  return x > highest ? highest : x;
}

// Adding a full half would carry the largest double below 0.5 up to 1.
DM_INLINE double dm_round(double x) { return dm_trunc(x + dm_times_sign(0x1.fffffffffffffp-2, x)); }

// Out of range, each device converts in its own way. This saturates, and takes a NaN to 0.
DM_INLINE dm_i64 dm_whole_to_integer(double x) {
  dm_i64 integer = (dm_i64)(dm_isnan(x) ? 0.0 : dm_clamp(x, -0x1p63, 0x1.fffffffffffffp62));
  return x >= 0x1p63 ? (dm_i64)(DM_SIGN_BIT - 1) : integer;
}

DM_INLINE dm_i64 dm_lround(double x) { return dm_whole_to_integer(dm_round(x)); }
DM_INLINE dm_i64 dm_lrint(double x) { return dm_whole_to_integer(dm_rint(x)); }

DM_INLINE double dm_modf(double x, double* whole) {
  *whole = dm_trunc(x);
  return dm_times_sign(dm_isinf(x) ? 0.0 : dm_fabs(x - *whole), x);
}

DM_INLINE double dm_frexp(double x, int* exponent) {
  int subnormal = dm_fabs(x) < DM_SMALLEST_NORMAL;
  int ordinary = x != 0 && dm_isfinite(x);
  dm_u64 bits = dm_bits(x * (subnormal ? 0x1p54 : 1.0));
  *exponent = ordinary ? (int)(bits >> 52 & 0x7ff) - (subnormal ? 1022 + 54 : 1022) : 0;
  return ordinary ? dm_from_bits((bits & (DM_SIGN_BIT | DM_FRACTION_BITS)) | dm_bits(0.5)) : x;
}

// x 2^k, for x near 1 and a whole k within +-2000 that is given as k + DM_ROUNDER. Of the two
// steps only the second can round, overflow or underflow.
DM_INLINE double dm_scale(double x, double k_plus_rounder) {
  dm_u64 twice_biased = dm_bits(k_plus_rounder) + 2046;
  dm_u64 first = twice_biased >> 1 << 52;
  return x * dm_from_bits(first) * dm_from_bits((twice_biased << 52) - first);
}

DM_INLINE double dm_ldexp(double x, int n) {
  int exponent;
  double fraction = dm_frexp(x, &exponent);
  return dm_scale(fraction, dm_clamp((double)exponent + (double)n, -1100, 1100) + DM_ROUNDER);
}

DM_INLINE double dm_scalbn(double x, int n) { return dm_ldexp(x, n); }

DM_INLINE double dm_nextafter(double x, double y) {
  double next = dm_from_bits((x < y) == (x > 0) ? dm_bits(x) + 1 : dm_bits(x) - 1);
  next = x == 0 ? dm_times_sign(0x1p-1074, y) : next;
  next = x == y ? y : next;
  return dm_isnan(x) || dm_isnan(y) ? DM_NAN : next;
}

#endif
