// The normal distribution: normal_quantile, erf and erfc.
#ifndef DM_MATH_NORMAL_H
#define DM_MATH_NORMAL_H

#include "exponential.h"
#include "fitted_special.h"
#include "logarithm.h"

// The smaller of p and 1 - p, scaled so that it is never subnormal.
DM_INLINE double dm_scaled_tail(double p) {
  double lower = p * 0x1p55;
  double upper = 0x1p55 - lower;
  return lower < upper ? lower : upper;
}

// log(2 tail), by a longer series than dm_log's, which leaves the divider to the root and the
// ratio.
DM_INLINE double dm_log_of_tails(double p) {
  dm_binary_form form = dm_split_normal(dm_scaled_tail(p), 54);
  double f = form.mantissa - 1;
  return dm_fma(form.exponent, DM_LN2, dm_fma(f * f, dm_fitted_log1p(f), f));
}

DM_INLINE double dm_quantile_root(double logarithm) { return dm_sqrt(dm_fma(logarithm, -2, 1)); }

DM_INLINE double dm_quantile_from(double p, double logarithm, double root, double g) {
  double d = root - 1;
  // Near the median d has lost digits, which the residual of its equation restores. The residual's
  // factor, sqrt(pi / 2) at the median and falling like 1 / root, may be rough elsewhere:
  // subtracting bits is division enough.
  double residual = dm_fma(0.5 * d, d, logarithm + d);
  double factor = dm_from_bits(dm_bits(DM_SQRT_HALF_PI) + dm_bits(1.0) - dm_bits(root));
  double size = d + dm_fma(d, g, -residual * factor);

  double tail = dm_scaled_tail(p);
  if (DM_RARELY(!(tail > 0))) size = tail == 0 ? DM_INFINITY : DM_NAN;
  return dm_times_sign(size, p - 0.5);
}

// With d = sqrt(1 - 2 log(2 tail)) - 1, the quantile's size is d (1 + g(d)), where g is smooth from
// the median to the farthest tail. So one rational function serves every p, and since g stays below
// 0.26, its rounding errors hardly count.
DM_INLINE double dm_normal_quantile(double p) {
  double logarithm = dm_log_of_tails(p);
  double root = dm_quantile_root(logarithm);
  return dm_quantile_from(p, logarithm, root, dm_fitted_quantile(root - 1));
}

// For x >= 0.
DM_INLINE double dm_erfc_positive(double x) {
  x = x > 27.5 ? 27.5 : x;  // where the result has underflowed
  return dm_scaled_exp(dm_fitted_erfc(x), dm_wide_product(-x, x));
}

DM_INLINE double dm_erfc(double x) {
  double tail = dm_erfc_positive(dm_fabs(x));
  return x < 0 ? 2 - tail : tail;
}

DM_INLINE double dm_erf(double x) {
  double size = dm_fabs(x);
  double result = size < 1 ? dm_fma(size, dm_fitted_erf(x * x), size) : 1 - dm_erfc_positive(size);
  return dm_times_sign(result, x);
}

#endif
