#include "kernels/inputs/special_functions.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/portable/math.h"

namespace dicemill::inputs {
namespace {

/// About the root of the largest shape would do.
constexpr int most_steps = 100'000;

/// 1 / (first + a1 / (b1 + a2 / (b2 + ...))), by Lentz's method. `level(n)` gives a and b.
template <typename Level>
double continued_fraction(double first, const Level& level) {
  const auto nonzero = [](double x) { return std::fabs(x) < 1e-300 ? 1e-300 : x; };
  double value = nonzero(first), above = value, below = 0;
  for (int n = 1, settled = 0; n < most_steps && settled < 2; ++n) {
    const auto [a, b] = level(n);
    below = 1 / nonzero(b + a * below);
    above = nonzero(b + a / above);
    value *= above * below;
    settled = std::fabs(above * below - 1) < 3e-16 ? settled + 1 : 0;
  }
  return 1 / value;
}

double log_beta(double a, double b) {
  const auto [small, large] = std::minmax(a, b);
  if (large < DM_STIRLING_FROM) return dm_lgamma(a) + dm_lgamma(b) - dm_lgamma(a + b);
  // lgamma(a + b) - lgamma(large), whose two terms would cancel.
  const double rise = (large - 0.5) * dm_log1p(small / large) + small * (dm_log(a + b) - 1) +
                      (dm_stirling_correction(a + b) - dm_stirling_correction(large));
  return dm_lgamma(small) - rise;
}

/// For an x below the mean, where the fraction converges. It is DiDonato and Morris's, which loses
/// no digits where x is near 1.
double lower_beta_tail(double a, double b, UnitPlace place) {
  const double x = dm_exp(place.log_x), gap = a * dm_exp(place.log_y) - b * x + 1;
  return beta_kernel(a, b, place) * continued_fraction(a * gap / (a + 1), [&](int n) {
           const double less = a + (2 * n - 1), part = n * (b - n) * x / less;
           return std::pair((a + (n - 1)) * (a + b + (n - 1)) * part * x / less,
                            n + part + (a + n) * (gap + n * (2 - x)) / (less + 2));
         });
}

/// The logarithm of one shape's factor in a kernel, over that at the peak, for a large shape. The
/// variable is 1 + offset times its value there, and the logarithm of that is given too.
double log_of_fall(double shape, double offset, double log_ratio) {
  return shape * ((offset > -0.5 ? dm_log1p(offset) : log_ratio) - offset) -
         dm_stirling_correction(shape);
}

}  // namespace

double gamma_kernel(double shape, double x, double log_x) {
  if (shape < DM_STIRLING_FROM) return dm_exp(shape * log_x - x - dm_lgamma(shape));
  return dm_sqrt(shape / (2 * DM_PI)) *
         dm_exp(log_of_fall(shape, (x - shape) / shape, dm_log(x / shape)));
}

Tails gamma_tails(double shape, double x, double log_x) {
  if (std::isinf(x)) return {1, 0};
  if (x < shape + 1) {
    double term = 1 / shape, sum = term;
    for (int n = 1; n < most_steps && term > 1e-18 * sum; ++n) sum += term *= x / (shape + n);
    const double lower = gamma_kernel(shape, x, log_x) * sum;
    return {lower, 1 - lower};
  }
  const double upper =
      gamma_kernel(shape, x, log_x) * continued_fraction(x + 1 - shape, [&](int n) {
        return std::pair(n * (shape - n), x - shape + (2 * n + 1));
      });
  return {1 - upper, upper};
}

double beta_kernel(double a, double b, UnitPlace place) {
  if (std::min(a, b) < DM_STIRLING_FROM)
    return dm_exp(a * place.log_x + b * place.log_y - log_beta(a, b));
  // Those three terms would cancel.
  const double gap = b * dm_exp(place.log_x) - a * dm_exp(place.log_y);
  return dm_sqrt(a * b / (a + b) / (2 * DM_PI)) *
         dm_exp(log_of_fall(a, gap / a, place.log_x + dm_log1p(b / a)) +
                log_of_fall(b, -gap / b, place.log_y + dm_log1p(a / b)) +
                dm_stirling_correction(a + b));
}

Tails beta_tails(double a, double b, UnitPlace place) {
  if (place.log_x - place.log_y < dm_log((a + 1) / (b + 1))) {
    const double lower = lower_beta_tail(a, b, place);
    return {lower, 1 - lower};
  }
  const double upper = lower_beta_tail(b, a, {place.log_y, place.log_x});
  return {1 - upper, upper};
}

}  // namespace dicemill::inputs
