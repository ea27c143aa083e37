#include "kernels/inputs/curves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/error.hpp"
#include "kernels/portable/math.h"

namespace dicemill::inputs {
namespace {

constexpr Bounds whole_line{-HUGE_VAL, HUGE_VAL};
constexpr Bounds above_zero{0, HUGE_VAL};

double normal_density(double score) { return dm_exp(-0.5 * score * score - DM_LOG_SQRT_TWO_PI); }

/// Precise also where the two are close, or their ratio is beyond the doubles.
double log_ratio(double top, double bottom) {
  const double offset = (top - bottom) / bottom;
  if (std::fabs(offset) < 0.5) return dm_log1p(offset);
  return std::isnormal(top / bottom) ? dm_log(top / bottom) : dm_log(top) - dm_log(bottom);
}

/// A distribution whose upper tail is exp(-hazard), with the hazard's slope.
template <typename Hazard, typename Slope>
Curve with_hazard(Bounds support, Hazard hazard, Slope slope) {
  return {support,
          [=](double x) {
            return Tails{-dm_expm1(-hazard(x)), dm_exp(-hazard(x))};
          },
          [=](double x) { return slope(x) * dm_exp(-hazard(x)); }};
}

Curve weibull_curve(double shape, double scale) {
  const auto hazard = [=](double x) { return dm_exp(shape * log_ratio(x, scale)); };
  return with_hazard(above_zero, hazard, [=](double x) { return shape / x * hazard(x); });
}

Curve gumbel_curve(double location, double scale) {
  const auto rate = [=](double x) { return dm_exp((location - x) / scale); };
  return {whole_line,
          [=](double x) {
            return Tails{dm_exp(-rate(x)), -dm_expm1(-rate(x))};
          },
          [=](double x) { return rate(x) * dm_exp(-rate(x)) / scale; }};
}

Curve triangular_curve(double low, double mode, double high) {
  const double width = high - low;
  // For a place that lies this far from one end, where the mode lies `rise` from that end.
  const auto tails = [=](double distance, double to_mode, double rise, double fall) {
    return Tails{distance / width * (distance / rise),
                 (fall + to_mode * (1 + distance / rise)) / width};
  };
  return {{low, high},
          [=](double x) {
            if (x < mode) return tails(x - low, mode - x, mode - low, high - mode);
            const Tails mirrored = tails(high - x, x - mode, high - mode, mode - low);
            return Tails{mirrored.upper, mirrored.lower};
          },
          [=](double x) {
            return 2 / width * (x < mode ? (x - low) / (mode - low) : (high - x) / (high - mode));
          },
          mode};
}

Curve beta_curve(double a, double b, double low, double high) {
  const auto place = [=](double x) {
    const double below = (x - low) / (high - low), above = (high - x) / (high - low);
    return below < above ? UnitPlace{log_ratio(x - low, high - low), dm_log1p(-below)}
                         : UnitPlace{dm_log1p(-above), log_ratio(high - x, high - low)};
  };
  return {{low, high},
          [=](double x) { return beta_tails(a, b, place(x)); },
          [=](double x) {
            return beta_kernel(a, b, place(x)) / (x - low) * ((high - low) / (high - x));
          }};
}

// df / (df + t^2) has a beta distribution.
Curve student_curve(double df, double location, double scale) {
  const auto place = [=](double x) {
    const double odds =
        2 * log_ratio(std::max(std::fabs(x - location), 1e-305), scale * dm_sqrt(df));
    const double rest = dm_log1p(dm_exp(-std::fabs(odds)));
    return UnitPlace{std::min(-odds, 0.0) - rest, std::min(odds, 0.0) - rest};
  };
  return {whole_line,
          [=](double x) {
            const double tail = beta_tails(df / 2, 0.5, place(x)).lower / 2;
            return x < location ? Tails{tail, 1 - tail} : Tails{1 - tail, tail};
          },
          [=](double x) {
            const double log_x = place(x).log_x;
            return beta_kernel(df / 2, 0.5, {log_x, log_x}) / (scale * dm_sqrt(df));
          }};
}

/// Gauss and Legendre's rule with six points.
double integral_of(const Curve& curve, double from, double to) {
  if (curve.kink > from && curve.kink < to)
    return integral_of(curve, from, *curve.kink) + integral_of(curve, *curve.kink, to);
  const double radius = (to - from) / 2, middle = from + radius;
  const auto pair = [&](double node) {
    return curve.density(middle - radius * node) + curve.density(middle + radius * node);
  };
  return radius *
         (DM_GAUSS_WEIGHT_2 * pair(DM_GAUSS_NODE_2) + DM_GAUSS_WEIGHT_1 * pair(DM_GAUSS_NODE_1) +
          DM_GAUSS_WEIGHT_0 * pair(DM_GAUSS_NODE_0));
}

double mass_between(const Curve& curve, double from, double to) {
  const Tails start = from <= curve.support.low ? Tails{0, 1} : curve.tails(from);
  const Tails end = to >= curve.support.high ? Tails{1, 0} : curve.tails(to);
  const double larger = start.lower > 0.5 ? start.upper : end.lower;
  const double mass = larger - (start.lower > 0.5 ? end.upper : start.lower);
  if (mass >= 0.01 * larger) return mass;
  // That difference has lost digits. The integral is better, unless halving it changes it more.
  const double middle = std::midpoint(from, to);
  const double halves = integral_of(curve, from, middle) + integral_of(curve, middle, to);
  return std::fabs(halves - integral_of(curve, from, to)) < 1e-13 * larger ? halves : mass;
}

}  // namespace

double score_of(Tails tails) {
  const double size = dm_normal_quantile(dm_clamp(std::min(tails.lower, tails.upper), 1e-320, 0.5));
  return tails.lower < tails.upper ? size : -size;
}

Tails normal_tails(double score) {
  return {0.5 * dm_erfc(-score * DM_SQRT_HALF), 0.5 * dm_erfc(score * DM_SQRT_HALF)};
}

Curve curve_of(const Input& input) {
  const double a = input.first, b = input.second, c = input.third;
  switch (input.distribution) {
    case Distribution::uniform:
      return {{a, b},
              [=](double x) {
                return Tails{(x - a) / (b - a), (b - x) / (b - a)};
              },
              [=](double) { return 1 / (b - a); }};
    case Distribution::normal:
      return {whole_line, [=](double x) { return normal_tails((x - a) / b); },
              [=](double x) { return normal_density((x - a) / b) / b; }};
    case Distribution::lognormal:
      return {above_zero, [=](double x) { return normal_tails((dm_log(x) - a) / b); },
              [=](double x) { return normal_density((dm_log(x) - a) / b) / b / x; }};
    case Distribution::exponential:
      return weibull_curve(1, a);
    case Distribution::loguniform: {
      const double width = log_ratio(b, a);
      return {{a, b},
              [=](double x) {
                return Tails{log_ratio(x, a) / width, log_ratio(b, x) / width};
              },
              [=](double x) { return 1 / x / width; }};
    }
    case Distribution::triangular:
      return triangular_curve(a, b, c);
    case Distribution::pert:
      return beta_curve(1 + 4 * ((b - a) / (c - a)), 1 + 4 * ((c - b) / (c - a)), a, c);
    case Distribution::beta:
      return beta_curve(a, b, c, input.fourth);
    case Distribution::gamma:
      return {above_zero, [=](double x) { return gamma_tails(a, x / b, log_ratio(x, b)); },
              [=](double x) { return gamma_kernel(a, x / b, log_ratio(x, b)) / x; }};
    case Distribution::weibull:
      return weibull_curve(a, b);
    case Distribution::gumbel:
      return gumbel_curve(a, b);
    case Distribution::student:
      return student_curve(a, b, c);
    case Distribution::pareto:
      return with_hazard(
          {b, HUGE_VAL}, [=](double x) { return a * log_ratio(x, b); },
          [=](double x) { return a / x; });
    case Distribution::bernoulli:
    case Distribution::poisson:
    case Distribution::discrete:
    case Distribution::empirical:
    case Distribution::quantile:
    case Distribution::brownian:
      break;
  }
  throw Error("the input '{}' has no density", input.name);
}

void refuse_empty_range(Bounds range) {
  throw InputError("has next to no probability from {} to {}; widen `truncate`, or check its units",
                   range.low, range.high);
}

Curve shifted(const Curve& curve, double shift) {
  if (shift == 0) return curve;
  // Rounding must not take a place outside the support.
  const auto unshifted = [=, least = std::nextafter(curve.support.low, HUGE_VAL)](double x) {
    return std::max(x - shift, least);
  };
  return {{curve.support.low + shift, curve.support.high + shift},
          [=](double x) { return curve.tails(unshifted(x)); },
          [=](double x) { return curve.density(unshifted(x)); }};
}

Curve truncated(const Curve& whole, Bounds range) {
  const double low = std::max(range.low, whole.support.low);
  const double high = std::min(range.high, whole.support.high);
  if (Bounds{low, high} == whole.support) return whole;
  const double mass = low < high ? mass_between(whole, low, high) : 0;
  if (!(mass > 1e-280)) refuse_empty_range(range);
  return {{low, high},
          [=](double x) {
            return Tails{mass_between(whole, low, x) / mass, mass_between(whole, x, high) / mass};
          },
          [=](double x) { return whole.density(x) / mass; },
          whole.kink,
          whole.least_tail / mass};
}

}  // namespace dicemill::inputs
