// exp, exp2 and expm1.
#ifndef DM_MATH_EXPONENTIAL_H
#define DM_MATH_EXPONENTIAL_H

#include "constants.h"
#include "fitted.h"
#include "wide.h"

// The argument of an exponential as k ln 2 + rest, with |rest| <= ln 2 / 2.
typedef struct {
  double k_plus_rounder;
  double rest;
} dm_exp_argument;

DM_INLINE dm_exp_argument dm_exp_reduce(double x) {
  double k_plus_rounder = dm_fma(x, DM_LOG2_E, DM_ROUNDER);
  double k = k_plus_rounder - DM_ROUNDER;
  dm_exp_argument reduced = {k_plus_rounder, dm_fma(k, -DM_LN2_LOW, dm_fma(k, -DM_LN2, x))};
  return reduced;
}

DM_INLINE double dm_expm1_near_zero(double r) { return dm_fma(r * r, dm_fitted_exp(r), r); }

DM_INLINE double dm_exp(double x) {
  dm_exp_argument reduced = dm_exp_reduce(dm_clamp(x, -750, 750));
  return dm_scale(1 + dm_expm1_near_zero(reduced.rest), reduced.k_plus_rounder);
}

// factor e^x, for a factor within 2^+-80. The exponential alone may be out of range.
DM_INLINE double dm_scaled_exp(double factor, dm_wide x) {
  double high = dm_clamp(x.high, -850, 850);
  dm_exp_argument reduced = dm_exp_reduce(high);
  double rest = reduced.rest + (high == x.high ? x.low : 0.0);
  return dm_scale(dm_fma(factor, dm_expm1_near_zero(rest), factor), reduced.k_plus_rounder);
}

DM_INLINE double dm_exp2(double x) {
  x = dm_clamp(x, -1100, 1100);
  double k_plus_rounder = x + DM_ROUNDER;
  double rest = (x - (k_plus_rounder - DM_ROUNDER)) * DM_LN2;
  return dm_scale(1 + dm_expm1_near_zero(rest), k_plus_rounder);
}

DM_INLINE double dm_expm1(double x) {
  dm_exp_argument reduced = dm_exp_reduce(dm_clamp(x, -40, 710));
  // 2^(k - 1), since 2^k can overflow where the result does not.
  double half_power = dm_from_bits((dm_bits(reduced.k_plus_rounder) + 1022) << 52);
  double result = 2 * dm_fma(half_power, dm_expm1_near_zero(reduced.rest), half_power - 0.5);
  return dm_fabs(x) < 0x1p-54 ? x : result;
}

#endif
