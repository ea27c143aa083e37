// lgamma and tgamma. Negative arguments use the reflection gamma(-y) y! = -pi / sin(pi y).
#ifndef DM_MATH_GAMMA_H
#define DM_MATH_GAMMA_H

#include "circular.h"
#include "exponential.h"
#include "fitted_special.h"
#include "logarithm.h"

#define DM_STIRLING_FROM 8

// sin(pi x + quarters pi / 2).
DM_INLINE double dm_sin_pi(double x, dm_u64 quarters) {
  x = dm_fma(dm_rint(0.5 * x), -2, x);
  double halves = x + DM_ROUNDER / 2;
  return dm_sin_of_angle(dm_bits(halves) + quarters, (x - (halves - DM_ROUNDER / 2)) * DM_PI);
}

// log y! - log(sqrt(2 pi y) (y / e)^y), for y >= DM_STIRLING_FROM.
DM_INLINE double dm_stirling_correction(double y) {
  double reciprocal = 1 / y;
  return reciprocal * dm_fitted_stirling(reciprocal * reciprocal);
}

// For x >= 0. The zeros at 1 and 2 are factors of the fit, so they cost no accuracy.
DM_INLINE double dm_lgamma_positive(double x) {
  double logarithm = dm_log(x);
  if (x >= DM_STIRLING_FROM) {
    return dm_fma(x - 0.5, logarithm - 1, (DM_LOG_SQRT_TWO_PI - 0.5) + dm_stirling_correction(x));
  }
  int shifted = x < 0.5;  // gamma(x) = gamma(x + 1) / x
  double zeros = (x - 1) * (shifted ? x : x - 2);
  return dm_fma(zeros, dm_fitted_lgamma(shifted ? x + 1 : x), shifted ? -logarithm : 0.0);
}

DM_INLINE double dm_digamma_pair(double middle, double offset) {
  return dm_fitted_digamma(middle - offset) + dm_fitted_digamma(middle + offset);
}

// lgamma(end) - lgamma(end - step) without cancellation, by Gauss-Legendre quadrature.
DM_INLINE double dm_lgamma_difference(double end, double step) {
  double radius = 0.5 * step;
  double middle = end - radius;
  return radius * (DM_GAUSS_WEIGHT_2 * dm_digamma_pair(middle, radius * DM_GAUSS_NODE_2) +
                   DM_GAUSS_WEIGHT_1 * dm_digamma_pair(middle, radius * DM_GAUSS_NODE_1) +
                   DM_GAUSS_WEIGHT_0 * dm_digamma_pair(middle, radius * DM_GAUSS_NODE_0));
}

// lgamma(-y), where y lies `distance` from a pole and lgamma has a zero at `zero` from that pole.
// The two terms of the reflection cancel there, so each is measured from its value at the zero.
DM_INLINE double dm_lgamma_from_zero(double y, double distance, dm_wide zero) {
  double step = (distance - zero.high) - zero.low;
  double sine_at_zero = dm_sin_pi(zero.high, 0);
  double sine_change = 2 * dm_sin_pi(0.5 * (distance + zero.high), 1) * dm_sin_pi(0.5 * step, 0);
  int near_pole = dm_fabs(distance) < 0.5 * dm_fabs(zero.high);
  double ratio = (near_pole ? dm_sin_pi(distance, 0) : sine_change) / sine_at_zero;
  double log_sines = near_pole ? dm_log(dm_fabs(ratio)) : dm_log1p(ratio);
  return -log_sines - dm_lgamma_difference(y + 1, step);
}

DM_INLINE double dm_lgamma(double x) {
  double y = -x;
  double pole = y < 2.62 ? 2.0 : dm_rint(y);  // the zero at -2.457 is the nearer one until then
  int tabulated = y > 2 && pole <= DM_LAST_TABULATED_POLE;
  int row = (int)(tabulated ? 2 * pole - (y > pole ? 3 : 4) : 0.0);
  dm_wide zero = {dm_lgamma_zeros[row][0], dm_lgamma_zeros[row][1]};
  // Asking the table, not `tabulated`, keeps the loads unconditional, as the vectoriser needs.
  if (zero.high + zero.low != 0) return dm_lgamma_from_zero(y, y - pole, zero);

  if (x == DM_INFINITY || (x <= 0 && x == dm_floor(x))) return DM_INFINITY;
  int reflected = x < -0x1p-60;
  double direct = dm_lgamma_positive(reflected ? y + 1 : dm_fabs(x));
  return reflected ? -dm_log(dm_fabs(dm_sin_pi(y, 0)) * (1 / DM_PI)) - direct : direct;
}

// y! = y (y - 1) ... down to the factorial of y's fraction, for 0 <= y < DM_STIRLING_FROM.
DM_INLINE double dm_small_factorial(double y) {
  double upper = (y > 1 ? y : 1.0) * (y > 2 ? y - 1 : 1.0) * (y > 3 ? y - 2 : 1.0);
  double lower = (y > 4 ? y - 3 : 1.0) * (y > 5 ? y - 4 : 1.0) * (y > 6 ? y - 5 : 1.0);
  return upper * lower * (y > 7 ? y - 6 : 1.0) * dm_fitted_factorial(y - dm_floor(y));
}

// log y! - log sqrt(2 pi y), for y >= DM_STIRLING_FROM.
DM_INLINE dm_wide dm_stirling_exponent(double y) {
  dm_wide logarithm = dm_wide_log(y);
  logarithm.high -= 1;
  dm_wide leading = dm_wide_times(logarithm, y);
  dm_wide exponent = dm_wide_sum(leading.high, dm_stirling_correction(y));
  exponent.low += leading.low;
  return exponent;
}

DM_INLINE double dm_tgamma(double x) {
  double y = dm_clamp(dm_fabs(x), 0, 200);  // beyond, every result has overflowed or underflowed
  double divisor = x < 0 ? dm_sin_pi(x, 0) : x;
  double result;
  if (y < DM_STIRLING_FROM) {
    double factorial = dm_small_factorial(y);
    result = (x < 0 ? DM_PI : factorial) / (x < 0 ? divisor * factorial : x);
  } else {
    double root = dm_sqrt((x < 0 ? DM_PI / 2 : 2 * DM_PI) / y);
    dm_wide exponent = dm_wide_times(dm_stirling_exponent(y), x < 0 ? -1.0 : 1.0);
    result = dm_scaled_exp(x < 0 ? root / divisor : root, exponent);
  }
  // Rounding makes the factorials exact while the error is below a half.
  if (x == dm_floor(x)) result = x < 0 ? DM_NAN : dm_rint(result);
  return result;
}

#endif
