// log, log2, log10 and log1p.
#ifndef DM_MATH_LOGARITHM_H
#define DM_MATH_LOGARITHM_H

#include "constants.h"
#include "fitted.h"
#include "wide.h"

// mantissa 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
typedef struct {
  double mantissa;
  double exponent;
} dm_binary_form;

// Of x 2^-shift, for a positive normal x.
DM_INLINE dm_binary_form dm_split_normal(double x, double shift) {
  dm_u64 bits = dm_bits(x) + (dm_bits(1.0) - dm_bits(DM_SQRT_HALF));
  dm_binary_form form = {dm_from_bits((bits & DM_FRACTION_BITS) + dm_bits(DM_SQRT_HALF)),
                         dm_from_bits(bits >> 52 | dm_bits(0x1p52)) - (0x1p52 + 1023 + shift)};
  return form;
}

// Of a positive finite x. Any other gives finite nonsense.
DM_INLINE dm_binary_form dm_split(double x) {
  double shift = 0;
  if (DM_RARELY(x < DM_SMALLEST_NORMAL)) {
    x *= 0x1p54;
    shift = 54;
  }
  return dm_split_normal(x, shift);
}

// `result` where x is positive and finite, and elsewhere what every logarithm of x is.
DM_INLINE double dm_log_or_special(double x, double result) {
  if (DM_RARELY(!(x < DM_INFINITY))) result = x;
  if (DM_RARELY(x <= 0)) result = x == 0 ? -DM_INFINITY : DM_NAN;
  return result;
}

// log m = 2 atanh(s / 2) = s + s^3 / 12 + ..., where s = 2 (m - 1) / (m + 1).
DM_INLINE double dm_log_of_form(dm_binary_form form) {
  double s = (form.mantissa - 1) / dm_fma(form.mantissa, 0.5, 0.5);
  double s2 = s * s;
  return dm_fma(s * s2, dm_fitted_log(s2), dm_fma(form.exponent, DM_LN2, s));
}

DM_INLINE double dm_log(double x) { return dm_log_or_special(x, dm_log_of_form(dm_split(x))); }

// The same series to about 63 bits, for a positive finite x: its first two terms are kept wide.
DM_INLINE dm_wide dm_wide_log(double x) {
  dm_binary_form form = dm_split(x);
  double f = form.mantissa - 1;
  double reciprocal = 1 / dm_fma(f, 0.5, 1);
  double s = f * reciprocal;
  double s_low = dm_fma(-0.5 * f, s, f - s) * reciprocal;
  dm_wide s2 = dm_wide_product(s, s);
  dm_wide s3 = dm_wide_times(s2, s);

  double head = dm_fma(s3.high, 1.0 / 12, s);
  double tail = dm_fma(s3.high, 1.0 / 12, s - head);
  tail = dm_fma(s3.low, 1.0 / 12, tail);
  tail = dm_fma(s_low, dm_fma(s2.high, 0.25, 1), tail);
  tail = dm_fma(s3.high, dm_fma(s2.high, dm_fitted_wide_log(s2.high), DM_TWELFTH_LOW), tail);

  dm_wide sum = dm_wide_sum(form.exponent * DM_LN2_SHORT, head);
  return dm_wide_sum(sum.high, dm_fma(form.exponent, DM_LN2_SHORT_LOW, sum.low + tail));
}

// These two go through the wide logarithm so that a power of the base gives a whole number.
DM_INLINE double dm_log2(double x) {
  return dm_log_or_special(x, dm_rounded_product(dm_wide_log(x), DM_LOG2_E, DM_LOG2_E_LOW));
}

DM_INLINE double dm_log10(double x) {
  return dm_log_or_special(x, dm_rounded_product(dm_wide_log(x), DM_LOG10_E, DM_LOG10_E_LOW));
}

DM_INLINE double dm_log1p(double x) {
  double sum = 1 + x;
  dm_wide logarithm = dm_wide_log(sum);
  double lost_in_sum = (x - (sum - 1)) / sum;
  return x == 0 ? x : dm_log_or_special(sum, logarithm.high + (logarithm.low + lost_in_sum));
}

#endif
