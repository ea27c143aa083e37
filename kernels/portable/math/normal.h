// The normal distribution: normal_quantile, erf and erfc.
#ifndef DM_MATH_NORMAL_H
#define DM_MATH_NORMAL_H

#include "exponential.h"
#include "logarithm.h"

// With t = sqrt(-8 log(p (1 - p))), the quantile is (p - 1/2) (t - g(t)), where g is smooth from
// the median to the farthest tail. So one rational function serves every p, and since g is small
// beside t, so are its rounding errors.
DM_INLINE double dm_normal_quantile(double p) {
  double scaled = p * 0x1p54;  // never subnormal
  double product = dm_fma(-p, scaled, scaled);
  dm_binary_form form = dm_split_normal(product, 54 - 2);
  double s = (form.mantissa - 1) / dm_fma(form.mantissa, 0.5, 0.5);
  double s2 = s * s;
  double log_mantissa = dm_fma(s * s2, dm_fitted_log(s2), s);
  double t =
      dm_sqrt(dm_fma(form.exponent, -8 * DM_LN2, dm_fma(log_mantissa, -8, DM_QUANTILE_SHIFT)));
  double slope = t - dm_fitted_quantile(t);
  if (DM_RARELY(!(product > 0))) return product == 0 ? (p - 0.5) * DM_INFINITY : DM_NAN;
  return dm_fma(p, slope, -0.5 * slope);
}

#endif
