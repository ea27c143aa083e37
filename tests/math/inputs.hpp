// Seeded inputs for the math tests.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <vector>

namespace dicemill::test {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

using Random = std::mt19937_64;
using Draw = std::function<double(Random&)>;

/// Uniform between the bounds, with every bit of the result random.
inline Draw between(double low, double high) {
  return [=](Random& random) {
    return static_cast<double>(low + (high - low) * (random() * 0x1p-64L));
  };
}

/// Of either sign, with a binary exponent that is uniform from `lowest` to `highest`.
inline Draw magnitudes(int lowest, int highest) {
  return [=](Random& random) {
    const int exponent = lowest + static_cast<int>(random() % (highest - lowest + 1));
    const double size = std::ldexp(between(1, 2)(random), exponent);
    return random() % 2 == 0 ? size : -size;
  };
}

inline Draw any_double() { return magnitudes(-1074, 1023); }

inline Draw positive(const Draw& draw) {
  return [=](Random& random) { return std::fabs(draw(random)); };
}

inline Draw whole(int lowest, int highest) {
  return [=](Random& random) { return std::floor(between(lowest, highest + 1)(random)); };
}

/// On either side of a point, at every distance from its last place up to a quarter of it.
inline Draw around(const Draw& point) {
  return [=](Random& random) {
    const double centre = point(random);
    return std::fma(centre, magnitudes(-55, -3)(random), centre);
  };
}

inline Draw around(const std::vector<double>& points) {
  return around([=](Random& random) { return points[random() % points.size()]; });
}

/// The values that C singles out, and the ends of the format, with both signs.
inline std::vector<double> special_values() {
  using Limits = std::numeric_limits<double>;
  std::vector<double> values;
  for (const double size : {0.0,           Limits::denorm_min(),
                            Limits::min(), 1e-200,
                            0.25,          0.5 - 0x1p-54,
                            0.5,           1 - 0x1p-53,
                            1.0,           1 + 0x1p-52,
                            1.5,           2.0,
                            2.5,           3.0,
                            16.0,          17.0,
                            18.0,          1000.0,
                            0x1p52 - 0.5,  0x1p52 + 1,
                            0x1p53,        0x1p63,
                            1e200,         Limits::max(),
                            infinity,      not_a_number}) {
    values.push_back(size);
    values.push_back(-size);
  }
  return values;
}

}  // namespace dicemill::test
