// sin, cos and tan.
#ifndef DM_MATH_CIRCULAR_H
#define DM_MATH_CIRCULAR_H

#include "constants.h"
#include "fitted.h"
#include "wide.h"

// An angle as a whole number of quarter turns (only its two lowest bits count) and a rest in
// radians, within about +-pi/4.
typedef struct {
  dm_u64 quarters;
  double rest;
} dm_angle;

typedef struct {
  dm_u64 first, second, third;
} dm_192_bits;

// The 64 bits that start `shift` (0 to 63) bits into the pair.
DM_INLINE dm_u64 dm_bits_across(dm_u64 first, dm_u64 second, dm_u64 shift) {
  return first << shift | second >> 1 >> (63 - shift);
}

// The bits of 2^-52 / (2 pi) that start `offset` (0 to 1023) places after the point. Each bit of
// the offset halves the candidates. A table would need gathers, and under a condition those keep
// clang from vectorising for AVX2.
DM_INLINE dm_192_bits dm_turns_per_radian(dm_u64 offset) {
  int skip = (offset & 512) != 0;
  dm_u64 w0 = skip ? DM_TURN_WORD_8 : DM_TURN_WORD_0;
  dm_u64 w1 = skip ? DM_TURN_WORD_9 : DM_TURN_WORD_1;
  dm_u64 w2 = skip ? DM_TURN_WORD_10 : DM_TURN_WORD_2;
  dm_u64 w3 = skip ? DM_TURN_WORD_11 : DM_TURN_WORD_3;
  dm_u64 w4 = skip ? DM_TURN_WORD_12 : DM_TURN_WORD_4;
  dm_u64 w5 = skip ? DM_TURN_WORD_13 : DM_TURN_WORD_5;
  dm_u64 w6 = skip ? DM_TURN_WORD_14 : DM_TURN_WORD_6;
  dm_u64 w7 = skip ? DM_TURN_WORD_15 : DM_TURN_WORD_7;
  dm_u64 w8 = skip ? DM_TURN_WORD_16 : DM_TURN_WORD_8;
  dm_u64 w9 = skip ? DM_TURN_WORD_17 : DM_TURN_WORD_9;
  dm_u64 w10 = skip ? DM_TURN_WORD_18 : DM_TURN_WORD_10;

  skip = (offset & 256) != 0;
  w0 = skip ? w4 : w0;
  w1 = skip ? w5 : w1;
  w2 = skip ? w6 : w2;
  w3 = skip ? w7 : w3;
  w4 = skip ? w8 : w4;
  w5 = skip ? w9 : w5;
  w6 = skip ? w10 : w6;

  skip = (offset & 128) != 0;
  w0 = skip ? w2 : w0;
  w1 = skip ? w3 : w1;
  w2 = skip ? w4 : w2;
  w3 = skip ? w5 : w3;
  w4 = skip ? w6 : w4;

  skip = (offset & 64) != 0;
  w0 = skip ? w1 : w0;
  w1 = skip ? w2 : w1;
  w2 = skip ? w3 : w2;
  w3 = skip ? w4 : w3;

  dm_u64 shift = offset & 63;
  dm_192_bits bits = {dm_bits_across(w0, w1, shift), dm_bits_across(w1, w2, shift),
                      dm_bits_across(w2, w3, shift)};
  return bits;
}

// The lowest 48 bits, as a multiple of `unit`, a power of two.
DM_INLINE double dm_48_bits(dm_u64 bits, double unit) {
  double carrier = 0x1p52 * unit;
  return dm_from_bits((bits << 16 >> 16) | dm_bits(carrier)) - carrier;
}

// Payne and Hanek's reduction, for x >= 1. With x = m 2^e and m whole, the bits of 2^e / (2 pi)
// before the point give whole turns and are skipped. The next 192 suffice, since no double comes
// closer to a multiple of pi/2 than 2^-61.
DM_INLINE dm_angle dm_reduce_huge_angle(double x) {
  double m = dm_from_bits((dm_bits(x) & DM_FRACTION_BITS) | dm_bits(0x1p52));
  dm_192_bits bits = dm_turns_per_radian((dm_bits(x) >> 52) - 1023);
  double a = dm_48_bits(bits.first >> 16, 0x1p-48);
  double b = dm_48_bits(bits.first << 32 | bits.second >> 32, 0x1p-96);
  double c = dm_48_bits(bits.second << 16 | bits.third >> 48, 0x1p-144);
  double d = dm_48_bits(bits.third, 0x1p-192);

  // m (a + b + c + d) in turns, cut at fixed places so that `coarse` and `fine` are exact.
  double mb = dm_fma(m, b, 0x1p5) - 0x1p5;
  double mc = dm_fma(m, c, 0x1p-43) - 0x1p-43;
  double coarse = dm_fma(m, a, -dm_rint(m * a)) + (mb - 16);
  double fine = dm_fma(m, b, -mb) + mc;
  double finest = dm_fma(m, d, dm_fma(m, c, -mc));

  double quarters = coarse + DM_ROUNDER / 4;
  dm_wide turns = dm_wide_sum(coarse - (quarters - DM_ROUNDER / 4), fine);
  turns.low += finest + (x - x);  // NaN, unless x is finite
  dm_angle angle = {dm_bits(quarters), dm_rounded_product(turns, 2 * DM_PI, 2 * DM_PI_LOW)};
  return angle;
}

#define DM_LARGEST_USUAL_ANGLE 0x1p30

DM_INLINE dm_angle dm_reduce_usual_angle(double x) {
  double n_plus_rounder = dm_fma(x, 2 / DM_PI, DM_ROUNDER);
  double n = n_plus_rounder - DM_ROUNDER;
  double rest = dm_fma(n, -DM_PI_LOW / 2, dm_fma(n, -DM_PI / 2, x));
  dm_angle angle = {dm_bits(n_plus_rounder), dm_fma(n, -DM_PI_LOWEST / 2, rest)};
  return angle;
}

// For x >= 0.
DM_INLINE dm_angle dm_reduce_angle(double x) {
  if (DM_RARELY(x > DM_LARGEST_USUAL_ANGLE)) return dm_reduce_huge_angle(x);
  return dm_reduce_usual_angle(x);
}

DM_INLINE double dm_sin_near_zero(double r) { return dm_fma(r * (r * r), dm_fitted_sin(r * r), r); }
DM_INLINE double dm_cos_near_zero(double r) { return dm_fma(r * r, dm_fitted_cos(r * r), 1); }

// The choice is made on bits: a branch on the quadrant of a random angle cannot be predicted.
DM_INLINE double dm_sin_of_angle(dm_u64 quarters, double rest) {
  dm_u64 sine = dm_bits(dm_sin_near_zero(rest));
  dm_u64 cosine = dm_bits(dm_cos_near_zero(rest));
  dm_u64 odd = 0 - (quarters & 1);
  return dm_from_bits(((cosine & odd) | (sine & ~odd)) ^ (quarters >> 1 << 63));
}

// In these three, `angle` is |x|.
DM_INLINE double dm_reduced_sin(dm_angle angle, double x) {
  return dm_times_sign(dm_sin_of_angle(angle.quarters, angle.rest), x);
}

DM_INLINE double dm_reduced_cos(dm_angle angle) {
  return dm_sin_of_angle(angle.quarters + 1, angle.rest);
}

DM_INLINE double dm_reduced_tan(dm_angle angle, double x) {
  double r = angle.rest;
  double tangent = dm_fma(r * (r * r), dm_fitted_tan(r * r), r);
  return dm_times_sign(angle.quarters & 1 ? -1 / tangent : tangent, x);
}

DM_INLINE double dm_sin(double x) { return dm_reduced_sin(dm_reduce_angle(dm_fabs(x)), x); }
DM_INLINE double dm_cos(double x) { return dm_reduced_cos(dm_reduce_angle(dm_fabs(x))); }
DM_INLINE double dm_tan(double x) { return dm_reduced_tan(dm_reduce_angle(dm_fabs(x)), x); }

#endif
