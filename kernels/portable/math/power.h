// pow, cbrt and hypot.
#ifndef DM_MATH_POWER_H
#define DM_MATH_POWER_H

#include "exponential.h"
#include "logarithm.h"

// For a whole y within +-16. A constant y leaves only the multiplications that it needs.
DM_INLINE double dm_pow_small_whole(double x, double y) {
  dm_u64 n = dm_bits(dm_fabs(y) + DM_ROUNDER);
  double x2 = x * x;
  double x4 = x2 * x2;
  double root = n & 16 ? x4 * x4 : (n & 2 ? x : 1.0) * (n & 4 ? x2 : 1.0) * (n & 8 ? x4 : 1.0);
  double rest = root * (n & 1 ? x : 1.0);
  if (y >= 0) return root * rest;
  // x^|y| can leave the normal range while its reciprocal is still finite and not zero.
  double scale = x2 > 1 ? 0x1p-64 : 0x1p64;
  return scale / (root * scale * rest);
}

DM_INLINE double dm_pow_general(double x, double y) {
  double base = dm_fabs(x);
  dm_wide logarithm = dm_wide_log(base);
  if (DM_RARELY(!(base < DM_INFINITY))) logarithm.high = base;
  if (DM_RARELY(base == 0)) logarithm.high = -DM_INFINITY;
  double result = dm_scaled_exp(1, dm_wide_times(logarithm, y));

  if (DM_RARELY((dm_i64)dm_bits(x) < 0)) {
    int whole = dm_trunc(y) == y;
    int even = dm_trunc(0.5 * y) == 0.5 * y;
    if (whole && !even) result = -result;
    if (!whole && x < 0 && base < DM_INFINITY) result = DM_NAN;
  }
  return DM_RARELY(x == 1 || (x == -1 && dm_isinf(y))) ? 1.0 : result;
}

DM_INLINE int dm_is_simple_exponent(double y) {
  return (y == 0.5) | ((dm_fabs(y) <= 16) & ((y + DM_ROUNDER) - DM_ROUNDER == y));
}

DM_INLINE double dm_simple_pow(double x, double y) {
  if (y == 2) return x * x;
  if (y == 0.5) return x == -DM_INFINITY ? DM_INFINITY : dm_sqrt(x) + 0.0;  // -0 gives +0
  return dm_pow_small_whole(x, y);
}

// The method depends on the exponent's value alone, so a constant and a variable agree to the bit.
DM_INLINE double dm_pow(double x, double y) {
  return dm_is_simple_exponent(y) ? dm_simple_pow(x, y) : dm_pow_general(x, y);
}

DM_INLINE double dm_cbrt(double x) {
  dm_binary_form form = dm_split(dm_fabs(x));
  double third_plus_rounder = dm_fma(form.exponent, 1.0 / 3, DM_ROUNDER);
  double left_over = dm_fma(third_plus_rounder - DM_ROUNDER, -3, form.exponent);
  double a = form.mantissa * (left_over < 0 ? 0.5 : left_over + 1);

  // One Newton step with an exact residual, so that a cube gives back its root.
  double root = dm_fitted_cbrt(a);
  dm_wide square = dm_wide_product(root, root);
  double residual = dm_fma(-square.low, root, dm_fma(-square.high, root, a));
  root += residual / (3 * square.high);
  return x != 0 && dm_isfinite(x) ? dm_times_sign(dm_scale(root, third_plus_rounder), x) : x;
}

DM_INLINE double dm_hypot(double x, double y) {
  double size = dm_fabs(x) + dm_fabs(y);
  double scale = size > 0x1p400 ? 0x1p-600 : size < 0x1p-400 ? 0x1p600 : 1.0;
  double unscale = size > 0x1p400 ? 0x1p600 : size < 0x1p-400 ? 0x1p-600 : 1.0;
  double a = x * scale;
  double b = y * scale;
  return dm_isinf(x) || dm_isinf(y) ? DM_INFINITY : dm_sqrt(a * a + b * b) * unscale;
}

#endif
