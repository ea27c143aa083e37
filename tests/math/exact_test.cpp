// C fixes these results to the bit, so the C library is the reference.
#include <doctest/doctest.h>

#include <bit>
#include <climits>

#include "inputs.hpp"
#include "kernels/portable/math.h"

namespace dicemill::test {
namespace {

bool same(double a, double b) {
  return dm_bits(a) == dm_bits(b) || (std::isnan(a) && std::isnan(b));
}

std::vector<double> inputs(int count) {
  std::vector<double> values = special_values();
  Random random(1);
  for (const Draw& draw : {any_double(), magnitudes(-3, 64), around({0.5, -0.5, 1.5, -2.5})}) {
    for (int i = 0; i < count; ++i) values.push_back(draw(random));
  }
  return values;
}

TEST_CASE("roundings and tests of one number match the C library") {
  for (const double x : inputs(3000)) {
    CAPTURE(x);
    CHECK(same(dm_fabs(x), std::fabs(x)));
    CHECK(same(dm_floor(x), std::floor(x)));
    CHECK(same(dm_ceil(x), std::ceil(x)));
    CHECK(same(dm_trunc(x), std::trunc(x)));
    CHECK(same(dm_round(x), std::round(x)));
    CHECK(same(dm_rint(x), std::rint(x)));
    CHECK(same(dm_nearbyint(x), std::nearbyint(x)));
    CHECK(dm_isnan(x) == std::isnan(x));
    CHECK(dm_isinf(x) == std::isinf(x));
    CHECK(dm_isfinite(x) == std::isfinite(x));
    if (!std::isnan(x)) CHECK(dm_signbit(x) == std::signbit(x));
    if (std::fabs(x) < 0x1p63) {
      CHECK(dm_lround(x) == std::llround(x));
      CHECK(dm_lrint(x) == std::llrint(x));
    }
  }
}

TEST_CASE("numbers come apart as in the C library") {
  for (const double x : inputs(3000)) {
    CAPTURE(x);
    double our_whole = 0;
    double their_whole = 0;
    CHECK(same(dm_modf(x, &our_whole), std::modf(x, &their_whole)));
    CHECK(same(our_whole, their_whole));
    int our_exponent = 0;
    int their_exponent = 0;
    CHECK(same(dm_frexp(x, &our_exponent), std::frexp(x, &their_exponent)));
    CHECK(our_exponent == (std::isfinite(x) ? their_exponent : 0));
  }
}

TEST_CASE("ldexp rounds once, whatever the exponent") {
  for (const double x : inputs(1000)) {
    CAPTURE(x);
    const int size = std::isnormal(x) ? std::ilogb(x) : 0;
    for (const int n : {INT_MIN, -2098, -1, 0, 1, 2097, INT_MAX, -1076 - size, -1075 - size,
                        -1074 - size, -1050 - size, -1023 - size, 1023 - size, 1024 - size}) {
      CAPTURE(n);
      CHECK(same(dm_ldexp(x, n), std::ldexp(x, n)));
      CHECK(same(dm_scalbn(x, n), std::scalbn(x, n)));
    }
  }
}

TEST_CASE("functions of two numbers match the C library") {
  const std::vector<double> values = inputs(30);
  for (const double x : values) {
    for (const double y : values) {
      CAPTURE(x);
      CAPTURE(y);
      CHECK(dm_isnan(dm_fmin(x, y)) == (std::isnan(x) && std::isnan(y)));
      if (x != 0 || y != 0) {
        CHECK(same(dm_fmin(x, y), std::fmin(x, y)));
        CHECK(same(dm_fmax(x, y), std::fmax(x, y)));
      }
      CHECK(same(dm_fdim(x, y), std::fdim(x, y)));
      CHECK(same(dm_fmod(x, y), std::fmod(x, y)));
      // C gives a zero the sign of x, which glibc sometimes does not.
      const double rest = std::remainder(x, y);
      CHECK(same(dm_remainder(x, y), rest == 0 ? std::copysign(0.0, x) : rest));
      CHECK(same(dm_nextafter(x, y), std::nextafter(x, y)));
      CHECK(same(dm_fma(x, y, -x * y), std::fma(x, y, -x * y)));
      if (!std::isnan(y)) CHECK(same(dm_copysign(x, y), std::copysign(x, y)));
    }
  }
}

TEST_CASE("fmin and fmax give the same for a constant as for a variable") {
  const auto check = []<std::uint64_t Bits>() {
    constexpr auto constant = std::bit_cast<double>(Bits);
    const volatile double variable = constant;
    for (const double x : inputs(30)) {
      CAPTURE(x);
      CHECK(same(dm_fmin(x, constant), dm_fmin(x, variable)));
      CHECK(same(dm_fmin(constant, x), dm_fmin(variable, x)));
      CHECK(same(dm_fmax(x, constant), dm_fmax(x, variable)));
      CHECK(same(dm_fmax(constant, x), dm_fmax(variable, x)));
    }
  };
  check.operator()<0>();
  check.operator()<DM_SIGN_BIT>();
  check.operator()<std::bit_cast<std::uint64_t>(1.0)>();
  check.operator()<std::bit_cast<std::uint64_t>(not_a_number)>();
}

TEST_CASE("what C leaves to the device has one answer") {
  CHECK(same(dm_fmin(0.0, -0.0), -0.0));
  CHECK(same(dm_fmin(-0.0, 0.0), -0.0));
  CHECK(same(dm_fmax(0.0, -0.0), 0.0));
  CHECK(same(dm_fmax(-0.0, 0.0), 0.0));
  for (const double nan : {not_a_number, -not_a_number}) {
    CHECK(dm_signbit(nan) == 0);
    CHECK(dm_copysign(-1, nan) == 1);
    CHECK(dm_lround(nan) == 0);
  }
  CHECK(dm_lround(0x1p63) == LLONG_MAX);
  CHECK(dm_lrint(-infinity) == LLONG_MIN);
}

}  // namespace
}  // namespace dicemill::test
