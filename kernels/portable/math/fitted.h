// Approximations for the elementary functions.
// Each error is relative to the result of the function that the fit serves.
// Written by scripts/fit_math.py; change that, not this.
#ifndef DM_MATH_FITTED_H
#define DM_MATH_FITTED_H

#include "exact.h"

// (e^x - 1 - x) / x^2, on [-0.3466, 0.3466]. Error 2^-55.6.
DM_INLINE double dm_fitted_exp(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  double x8 = x4 * x4;
  return dm_fma(x8, dm_fma(x, 2.5057442490527556e-08, 2.762610988633764e-07),
                dm_fma(x4,
                       dm_fma(x2, dm_fma(x, 2.7557396176706627e-06, 2.480150505757002e-05),
                              dm_fma(x, 0.00019841269731402187, 0.0013888888931790245)),
                       dm_fma(x2, dm_fma(x, 0.008333333333384036, 0.04166666666657582),
                              dm_fma(x, 0.16666666666666596, 0.5000000000000006))));
}

// (2 atanh(s / 2) - s) / s^3 at x = s^2, on [0, 0.1178]. Error 2^-59.5.
DM_INLINE double dm_fitted_log(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  return dm_fma(
      x4,
      dm_fma(x2, 4.515623412416369e-06, dm_fma(x, 1.8693809024453484e-05, 8.878695048149195e-05)),
      dm_fma(x2, dm_fma(x, 0.00043402731473018573, 0.0022321428705433565),
             dm_fma(x, 0.012499999999816287, 0.08333333333333419)));
}

// (2 atanh(s / 2) - s - s^3 / 12) / s^5 at x = s^2, on [0, 0.1178]. Error 2^-66.3.
DM_INLINE double dm_fitted_wide_log(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  return dm_fma(
      x4,
      dm_fma(x2, 1.0068514187400796e-06, dm_fma(x, 4.045637649338104e-06, 1.8782666539139018e-05)),
      dm_fma(x2, dm_fma(x, 8.877824365126687e-05, 0.0004340277836073855),
             dm_fma(x, 0.0022321428570386843, 0.012500000000000708)));
}

// The cube root of x, on [0.35, 2.83]. Error 2^-27.9.
DM_INLINE double dm_fitted_cbrt(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  double numerator = dm_fma(x4, dm_fma(x, 0.06338283191474317, 4.9989182411872735),
                            dm_fma(x2, dm_fma(x, 29.220040320461468, 33.431237651588695),
                                   dm_fma(x, 7.880527783484104, 0.2155834317366577)));
  double denominator = dm_fma(x4, 1.7532917125717933,
                              dm_fma(x2, dm_fma(x, 19.764043274285168, 37.84816273076692),
                                     dm_fma(x, 15.44419284936129, 1.0)));
  return numerator / denominator;
}

// (sin r - r) / r^3 at x = r^2, on [0, 0.617]. Error 2^-58.0.
DM_INLINE double dm_fitted_sin(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  return dm_fma(x4, dm_fma(x, 1.589677457152993e-10, -2.5050757727666847e-08),
                dm_fma(x2, dm_fma(x, 2.755731368923116e-06, -0.00019841269829799172),
                       dm_fma(x, 0.008333333333322401, -0.16666666666666632)));
}

// (cos r - 1) / r^2 at x = r^2, on [0, 0.617]. Error 2^-54.1.
DM_INLINE double dm_fitted_cos(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  return dm_fma(x4, dm_fma(x, 2.063351036735056e-09, -2.755529499310629e-07),
                dm_fma(x2, dm_fma(x, 2.4801579007601147e-05, -0.0013888888871701028),
                       dm_fma(x, 0.041666666666502865, -0.4999999999999948)));
}

// (tan r - r) / r^3 at x = r^2, on [0, 0.617]. Error 2^-65.3.
DM_INLINE double dm_fitted_tan(double x) {
  double x2 = x * x;
  double numerator = dm_fma(x2, dm_fma(x, -1.7898555897397908e-08, 0.00024489603998682774),
                            dm_fma(x, -0.021442906601787718, 0.3333333333333333));
  double denominator = dm_fma(x2, dm_fma(x, -0.0002560541334136515, 0.024561414137339595),
                              dm_fma(x, -0.46432871980536283, 1.0));
  return numerator / denominator;
}

// (asin r - r) / r^3 at x = r^2, on [0, 0.25]. Error 2^-55.9.
DM_INLINE double dm_fitted_asin(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  double x8 = x4 * x4;
  return dm_fma(x8,
                dm_fma(x2, dm_fma(x, 0.03195619107454693, -0.016289995852794382),
                       dm_fma(x, 0.019571293618522626, 0.006511810296254912)),
                dm_fma(x4,
                       dm_fma(x2, dm_fma(x, 0.012173058472869886, 0.013884631817691877),
                              dm_fma(x, 0.0173597677935217, 0.022371753735647062)),
                       dm_fma(x2, dm_fma(x, 0.030381959322901646, 0.04464285682366523),
                              dm_fma(x, 0.07500000000342863, 0.16666666666665383))));
}

// (atan r - r) / r^3 at x = r^2, on [0, 1]. Error 2^-57.7.
DM_INLINE double dm_fitted_atan(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  double x8 = x4 * x4;
  double x16 = x8 * x8;
  return dm_fma(x16,
                dm_fma(x2, dm_fma(x, 1.348292608550133e-05, -0.0001547336198591769),
                       dm_fma(x, 0.0008431917759878412, -0.0029185128526361083)),
                dm_fma(x8,
                       dm_fma(x4,
                              dm_fma(x2, dm_fma(x, 0.0072617476539073465, -0.013992714638849893),
                                     dm_fma(x, 0.02208274149507941, -0.029983612515449527)),
                              dm_fma(x2, dm_fma(x, 0.03669229338742831, -0.042216572048080665),
                                     dm_fma(x, 0.04723270168685166, -0.052537986875918284))),
                       dm_fma(x4,
                              dm_fma(x2, dm_fma(x, 0.058805910010970706, -0.06666414733758808),
                                     dm_fma(x, 0.07692281154039582, -0.09090907116398252)),
                              dm_fma(x2, dm_fma(x, 0.111111110134847, -0.14285714282796338),
                                     dm_fma(x, 0.19999999999955326, -0.33333333333333093)))));
}

// (sinh r - r) / r^3 at x = r^2, on [0, 1]. Error 2^-63.2.
DM_INLINE double dm_fitted_sinh(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  return dm_fma(
      x4,
      dm_fma(x2, 7.759319748370871e-13, dm_fma(x, 1.6057240066484056e-10, 2.5052123402517264e-08)),
      dm_fma(x2, dm_fma(x, 2.755731915530826e-06, 0.0001984126984143779),
             dm_fma(x, 0.008333333333333139, 0.16666666666666669)));
}

#endif
