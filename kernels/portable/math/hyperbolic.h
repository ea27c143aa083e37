// sinh, cosh, tanh and their inverses.
#ifndef DM_MATH_HYPERBOLIC_H
#define DM_MATH_HYPERBOLIC_H

#include "exponential.h"
#include "logarithm.h"

// e^x / 2, which is finite a little further than e^x.
DM_INLINE double dm_half_exp(double x) {
  dm_exp_argument reduced = dm_exp_reduce(dm_clamp(x, -750, 750));
  return dm_scale(1 + dm_expm1_near_zero(reduced.rest), reduced.k_plus_rounder - 1);
}

DM_INLINE double dm_sinh(double x) {
  double size = dm_fabs(x);
  if (size < 1) return dm_fma(x * (x * x), dm_fitted_sinh(x * x), x);
  double growing = dm_half_exp(size);
  return dm_times_sign(growing - 0.25 / growing, x);
}

DM_INLINE double dm_cosh(double x) {
  double growing = dm_half_exp(dm_fabs(x));
  return growing + 0.25 / growing;
}

DM_INLINE double dm_tanh(double x) {
  double t = dm_expm1(2 * dm_clamp(dm_fabs(x), 0, 20));
  return dm_times_sign(t / (t + 2), x);
}

// Beyond this, asinh x and acosh x are log x + ln 2 to the last place, and x^2 could overflow.
#define DM_HYPERBOLIC_FAR 0x1p60

DM_INLINE double dm_asinh(double x) {
  double size = dm_fabs(x);
  int far = size > DM_HYPERBOLIC_FAR;
  double excess = dm_fma(size, size / (1 + dm_sqrt(dm_fma(x, x, 1))), size);
  return dm_times_sign(dm_log1p(far ? size : excess) + (far ? DM_LN2 : 0.0), x);
}

DM_INLINE double dm_acosh(double x) {
  int far = x > DM_HYPERBOLIC_FAR;
  double excess = (x - 1) + dm_sqrt(dm_fma(x, x, -1));
  double result = dm_log1p(far ? x : excess) + (far ? DM_LN2 : 0.0);
  return x < 1 ? DM_NAN : result;
}

DM_INLINE double dm_atanh(double x) {
  double size = dm_fabs(x);
  double result = 0.5 * dm_log1p(2 * dm_fma(size, size / (1 - size), size));
  return size > 1 ? DM_NAN : dm_times_sign(result, x);
}

#endif
