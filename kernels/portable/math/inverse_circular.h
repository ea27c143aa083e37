// asin, acos, atan and atan2.
#ifndef DM_MATH_INVERSE_CIRCULAR_H
#define DM_MATH_INVERSE_CIRCULAR_H

#include "constants.h"
#include "fitted.h"

// asin |x| below 1/2, and above it acos |x| / 2 = asin sqrt((1 - |x|) / 2).
DM_INLINE double dm_asin_folded(double x) {
  double size = dm_fabs(x);
  double square = size < 0.5 ? x * x : dm_fma(size, -0.5, 0.5);
  double sine = size < 0.5 ? size : dm_sqrt(square);
  return dm_fma(sine * square, dm_fitted_asin(square), sine);
}

DM_INLINE double dm_asin(double x) {
  double angle = dm_asin_folded(x);
  return dm_times_sign(dm_fabs(x) < 0.5 ? angle : dm_fma(angle, -2, DM_PI / 2) + DM_PI_LOW / 2, x);
}

DM_INLINE double dm_acos(double x) {
  double angle = dm_times_sign(dm_asin_folded(x), x);
  return dm_fabs(x) < 0.5 ? DM_PI / 2 - angle : dm_fma(angle, 2, x < 0 ? DM_PI : 0.0);
}

// For t between 0 and 1.
DM_INLINE double dm_atan_near_zero(double t) {
  return dm_fma(t * (t * t), dm_fitted_atan(t * t), t);
}

DM_INLINE double dm_atan(double x) {
  double size = dm_fabs(x);
  double angle = dm_atan_near_zero(size > 1 ? 1 / size : size);
  return dm_times_sign(size > 1 ? DM_PI / 2 - angle : angle, x);
}

DM_INLINE double dm_atan2(double y, double x) {
  double rise = dm_fabs(y);
  double run = dm_fabs(x);
  int steep = rise > run;
  double angle = dm_atan_near_zero((steep ? run : rise) / (steep ? rise : run));
  if (rise == run) angle = run == 0 ? 0.0 : DM_PI / 4;  // 0 / 0 and inf / inf among them
  if (steep) angle = DM_PI / 2 - angle;
  if (dm_bits(x) >> 63) angle = DM_PI - angle;
  return dm_times_sign(angle, y);
}

#endif
