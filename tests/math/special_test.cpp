#include <doctest/doctest.h>

#include "kernels/portable/math.h"
#include "reference.hpp"

namespace dicemill::test {
namespace {

/// MPFR has no quantile. A Newton step on its erfc doubles the correct digits of ours, and would
/// move a wrong answer a long way.
int reference_quantile(mpfr_ptr x, mpfr_srcptr probability, mpfr_rnd_t rounding) {
  const double p = mpfr_get_d(probability, rounding);
  if (p == 0 || p == 1) return mpfr_set_d(x, (p - 0.5) * infinity, rounding);
  if (p == 0.5) return mpfr_set_d(x, 0, rounding);
  if (!(p > 0 && p < 1)) return mpfr_set_d(x, not_a_number, rounding);

  const double size = std::fabs(dm_normal_quantile(p));
  if (!(size < 40)) return mpfr_set_d(x, 0, rounding);
  Precise step(0.5);
  mpfr_sqrt(step, step, rounding);
  mpfr_mul_d(step, step, size, rounding);
  mpfr_erfc(step, step, rounding);
  mpfr_sub_d(step, step, 2 * std::fmin(p, 1 - p), rounding);
  Precise growth(size * size / 2);
  mpfr_exp(growth, growth, rounding);
  mpfr_mul(step, step, growth, rounding);
  mpfr_mul_d(step, step, std::sqrt(M_PI / 2), rounding);
  mpfr_add_d(x, step, size, rounding);
  return mpfr_mul_d(x, x, p < 0.5 ? -1 : 1, rounding);
}

int reference_lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

/// Found by bisection between each pole and the midpoints beside it, where lgamma is negative.
std::vector<double> negative_zeros_of_lgamma() {
  std::vector<double> zeros;
  for (int pole = -2; pole >= -30; --pole) {
    for (const double side : {-0.5, 0.5}) {
      double above = pole;
      double below = pole + side;
      for (int i = 0; i < 60; ++i) {
        const double middle = (above + below) / 2;
        (std::lgamma(middle) > 0 ? above : below) = middle;
      }
      zeros.push_back(below);
    }
  }
  return zeros;
}

TEST_CASE("normal_quantile is accurate from the median to the smallest subnormal") {
  check_accuracy({"normal_quantile", dm_normal_quantile, reference_quantile, 4, 4000},
                 {between(0, 1), between(0.2, 0.5), between(0, 0.02), around({0.5, 1.0}),
                  positive(magnitudes(-1074, -1020))});
}

TEST_CASE("normal_quantile is odd about the median") {
  for (int i = 1; i < 1024; ++i) {
    CHECK(dm_normal_quantile(i / 1024.0) == -dm_normal_quantile(1 - i / 1024.0));
  }
}

TEST_CASE("error functions are accurate") {
  const std::vector<Draw> draws{between(-2, 2), between(-7, 28), around({1, 26.55, 27.2})};
  check_accuracy({"erf", dm_erf, mpfr_erf, 4, 2000}, draws);
  check_accuracy({"erfc", dm_erfc, mpfr_erfc, 16, 2000}, draws);
  CHECK(dm_erfc(0) == 1);
}

TEST_CASE("lgamma is accurate, beside its zeros and poles too") {
  check_accuracy({"lgamma", dm_lgamma, reference_lgamma, 16, 2000},
                 {between(0, 10), between(-5, 0), between(-3, -2), between(-40, 40),
                  around({0.5, 1, 2, 8, 2.56e305}), around(whole(-40, -1)),
                  around(negative_zeros_of_lgamma())});
}

TEST_CASE("tgamma is accurate up to overflow and through the subnormals") {
  check_accuracy({"tgamma", dm_tgamma, mpfr_gamma, 16, 2000},
                 {between(-9, 9), between(-190, 175), around(whole(-190, 20)),
                  around({171.6243769563027, 0x1p-1024, -0x1p-1024})});
}

TEST_CASE("tgamma gives exact factorials up to 17!") {
  double factorial = 1;
  for (int n = 0; n <= 17; factorial *= ++n) CHECK(dm_tgamma(n + 1) == factorial);
}

}  // namespace
}  // namespace dicemill::test
