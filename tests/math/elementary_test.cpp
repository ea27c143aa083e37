#include <doctest/doctest.h>

#include <numbers>
#include <utility>

#include "kernels/portable/math.h"
#include "reference.hpp"

namespace dicemill::test {
namespace {

using std::numbers::ln2;
using std::numbers::pi;
using std::numbers::sqrt2;

const Draw subnormal = magnitudes(-1074, -1020);

/// Powers whose binary logarithm comes from `result`, however close the base is to 1.
DrawPair powers_reaching(const Draw& base, const Draw& result) {
  return [=](Random& random) {
    const double x = base(random);
    return std::pair{x, result(random) / std::log2(x)};
  };
}

DrawPair whole_powers_reaching(const Draw& result) {
  return [=](Random& random) {
    const double y = whole(-18, 18)(random);
    const double size = std::exp2(result(random) / y) * between(0.99, 1.01)(random);
    return std::pair{random() % 2 == 0 ? size : -size, y};
  };
}

/// For each exponent, the double that comes closest to a multiple of pi/2, and its runners-up: the
/// denominators in the continued fraction of 2^exponent / (pi/2).
std::vector<double> nearest_to_right_angles() {
  std::vector<double> angles;
  Precise rest;
  for (int exponent = -52; exponent <= 971; ++exponent) {
    mpfr_set_prec(rest, 1300);
    mpfr_const_pi(rest, MPFR_RNDN);
    mpfr_d_div(rest, std::ldexp(2, exponent), rest, MPFR_RNDN);
    for (double previous = 0, denominator = 1; denominator < 0x1p53;) {
      if (denominator > 0x1p48) angles.push_back(std::ldexp(denominator, exponent));
      mpfr_frac(rest, rest, MPFR_RNDN);
      mpfr_d_div(rest, 1, rest, MPFR_RNDN);
      const double term = std::floor(mpfr_get_d(rest, MPFR_RNDZ));
      previous = std::exchange(denominator, term * denominator + previous);
    }
  }
  return angles;
}

TEST_CASE("exponentials are accurate up to overflow and through the subnormals") {
  const std::vector<Draw> draws{between(-2, 2), between(-750, 712), between(-40, 40),
                                around({ln2 / 2, -ln2 / 2, 1024 * ln2, -1022 * ln2, -1075 * ln2})};
  check_accuracy({"exp", dm_exp, mpfr_exp}, draws);
  check_accuracy({"expm1", dm_expm1, mpfr_expm1}, draws);
  check_accuracy({"exp2", dm_exp2, mpfr_exp2},
                 {between(-2, 2), between(-1080, 1030), around({0.5, 1024, -1022, -1075})});
}

TEST_CASE("logarithms are accurate") {
  const std::vector<Draw> draws{between(0, 3), subnormal, around({1, sqrt2, sqrt2 / 2})};
  check_accuracy({"log", dm_log, mpfr_log}, draws);
  check_accuracy({"log2", dm_log2, mpfr_log2}, draws);
  check_accuracy({"log10", dm_log10, mpfr_log10}, draws);
  check_accuracy({"log1p", dm_log1p, mpfr_log1p},
                 {between(-1, 2), around({-1, sqrt2 - 1, sqrt2 / 2 - 1, 0x1p-53})});
}

TEST_CASE("pow is accurate for results of every size") {
  const Draw any_result = between(-1080, 1030);
  const Draw edges = around({1024, -1022, -1074});
  check_accuracy({"pow", dm_pow, mpfr_pow, 16},
                 {pairs(between(0, 4), between(-8, 8)), pairs(between(-4, 4), whole(-500, 500)),
                  powers_reaching(positive(any_double()), any_result),
                  powers_reaching(between(0.5, 2), any_result),
                  powers_reaching(around({1, sqrt2, sqrt2 / 2}), edges)});
  check_accuracy({"pow, small whole", dm_pow, mpfr_pow, 16},
                 {pairs(between(-2, 2), whole(-16, 16)), pairs(between(1, 1.1), whole(-16, -14)),
                  pairs(any_double(), whole(-3, 3)), whole_powers_reaching(any_result),
                  whole_powers_reaching(edges)});
}

TEST_CASE("roots are accurate") {
  check_accuracy({"sqrt", dm_sqrt, mpfr_sqrt, 0.5}, {subnormal});
  check_accuracy({"cbrt", dm_cbrt, mpfr_cbrt}, {between(-8, 8), subnormal});
  const Draw huge = magnitudes(1000, 1023);
  const Draw rescaled = around({0x1p400, 0x1p-400});
  check_accuracy({"hypot", dm_hypot, mpfr_hypot},
                 {pairs(between(-2, 2), between(-2, 2)), pairs(subnormal, subnormal),
                  pairs(huge, huge), pairs(rescaled, rescaled)});
}

TEST_CASE("circular functions are accurate for huge angles and beside their zeros") {
  const std::vector<double> hardest = nearest_to_right_angles();
  const std::vector<Draw> draws{
      between(-7, 7), between(0, 0x1p31),
      around([](Random& random) { return whole(1, 1000)(random) * pi / 4; }),
      [&, next = std::size_t{0}](Random&) mutable { return hardest[next++ % hardest.size()]; }};
  const Unary sine{"sin", dm_sin, mpfr_sin};
  REQUIRE(hardest.size() <= sine.samples);
  check_accuracy(sine, draws);
  check_accuracy({"cos", dm_cos, mpfr_cos}, draws);
  check_accuracy({"tan", dm_tan, mpfr_tan}, draws);
}

TEST_CASE("inverse circular functions are accurate") {
  const std::vector<Draw> draws{between(-1, 1), around({-1, -0.5, 0.5, 1})};
  check_accuracy({"asin", dm_asin, mpfr_asin}, draws);
  check_accuracy({"acos", dm_acos, mpfr_acos}, draws);
  check_accuracy({"atan", dm_atan, mpfr_atan}, {between(-3, 3), around({-1.0, 1.0})});
  check_accuracy({"atan2", dm_atan2, mpfr_atan2},
                 {pairs(between(-2, 2), between(-2, 2)), pairs(subnormal, subnormal),
                  pairs(magnitudes(-40, 40), magnitudes(-40, 40))});
}

TEST_CASE("hyperbolic functions and their inverses are accurate") {
  const std::vector<Draw> draws{between(-3, 3), between(-712, 712), magnitudes(-8, 0),
                                around({-1, 1, 20, 1025 * ln2, 0x1p60})};
  check_accuracy({"sinh", dm_sinh, mpfr_sinh}, draws);
  check_accuracy({"cosh", dm_cosh, mpfr_cosh}, draws);
  check_accuracy({"tanh", dm_tanh, mpfr_tanh}, draws);
  check_accuracy({"asinh", dm_asinh, mpfr_asinh}, draws);
  check_accuracy({"acosh", dm_acosh, mpfr_acosh}, draws);
  check_accuracy({"atanh", dm_atanh, mpfr_atanh}, draws);
}

TEST_CASE("results that people expect to be exact are exact") {
  CHECK(dm_exp(0) == 1);
  CHECK(dm_cos(0) == 1);
  CHECK(dm_cosh(0) == 1);
  CHECK(dm_sin(pi / 2) == 1);
  CHECK(dm_cos(pi) == -1);
  CHECK(dm_acos(-1) == pi);
  CHECK(dm_asin(1) == pi / 2);
  CHECK(4 * dm_atan(1) == pi);
  CHECK(dm_hypot(3, 4) == 5);
  for (int n = -1074; n <= 1023; ++n) {
    CHECK(dm_exp2(n) == std::ldexp(1, n));
    CHECK(dm_pow(2, n) == std::ldexp(1, n));
    CHECK(dm_log2(std::ldexp(1, n)) == n);
  }
  double power = 1;
  for (int n = 0; n <= 22; ++n, power *= 10) CHECK(dm_log10(power) == n);
  for (int n = -1000; n <= 1000; ++n) CHECK(dm_cbrt(n * n * n) == n);
}

TEST_CASE("a square is one multiplication and a half power is a square root") {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const double x = positive(any_double())(random);
    CHECK(dm_pow(x, 2) == x * x);
    CHECK(dm_pow(x, 0.5) == std::sqrt(x));
  }
}

}  // namespace
}  // namespace dicemill::test
