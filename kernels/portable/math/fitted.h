// Fitted approximations. An error is relative to the result of the function that it serves.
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

// (cos r - 1) / r^2 at x = r^2, on [0, 0.617]. Error 2^-64.7.
DM_INLINE double dm_fitted_cos(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  return dm_fma(
      x4,
      dm_fma(x2, -1.1354484936515803e-11, dm_fma(x, 2.087560792529429e-09, -2.755731333362376e-07)),
      dm_fma(x2, dm_fma(x, 2.480158728498771e-05, -0.0013888888888863866),
             dm_fma(x, 0.04166666666666649, -0.5)));
}

// The g of dm_normal_quantile, on [2.828, 77.3]. Error 2^-33.6.
DM_INLINE double dm_fitted_quantile(double x) {
  double x2 = x * x;
  double x4 = x2 * x2;
  double x8 = x4 * x4;
  double numerator =
      dm_fma(x8,
             dm_fma(x4, -1.7402978187823194e-16,
                    dm_fma(x2, dm_fma(x, 8.947706291452615e-13, 4.739039908965103e-10),
                           dm_fma(x, 6.660839632458715e-10, -4.5112168305427914e-07))),
             dm_fma(x4,
                    dm_fma(x2, dm_fma(x, 1.333767091924476e-05, -0.00021920485399829748),
                           dm_fma(x, 0.0025412348164423003, -0.022003943058188907)),
                    dm_fma(x2, dm_fma(x, 0.1424619327016402, -0.6397402341464842),
                           dm_fma(x, 1.7482065497445167, -1.8843860157253987))));
  double denominator =
      dm_fma(x8,
             dm_fma(x4, 2.364004459623634e-14,
                    dm_fma(x2, dm_fma(x, 2.359944799486735e-11, 7.439298893000266e-10),
                           dm_fma(x, -4.081379057417499e-08, 8.157358431300477e-07))),
             dm_fma(x4,
                    dm_fma(x2, dm_fma(x, -9.351282491812412e-06, 7.423824790633014e-05),
                           dm_fma(x, -0.0004503011737803206, 0.0026224398509646705)),
                    dm_fma(x2, dm_fma(x, -0.015990422442136144, 0.09629232061041375),
                           dm_fma(x, -0.40311882761996815, 1.0))));
  return numerator / denominator;
}

#endif
