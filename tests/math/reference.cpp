#include "reference.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace dicemill::test {
namespace {

/// In units of the last place of the true value. A wrong sign, even of a zero, is infinitely wrong,
/// and so is anything but a match for a NaN, an exact infinity or an exact zero.
double error_in_ulp(double ours, Precise& truth) {
  const double nearest = truth.rounded();
  if (std::isnan(nearest) || std::isnan(ours)) {
    return std::isnan(nearest) && std::isnan(ours) ? 0 : infinity;
  }
  if (std::signbit(ours) != std::signbit(nearest)) return infinity;
  mpfr_srcptr exact = truth;
  if (!mpfr_regular_p(exact)) return ours == nearest ? 0 : infinity;
  if (std::isinf(nearest) && ours == nearest) return 0;

  // An overflow counts as the number after the largest one.
  Precise difference(std::isinf(ours) ? std::copysign(2, ours) : ours);
  if (std::isinf(ours)) mpfr_mul_2si(difference, difference, 1023, MPFR_RNDN);
  mpfr_sub(difference, difference, exact, MPFR_RNDN);
  mpfr_div_2si(difference, difference, std::max(mpfr_get_exp(exact) - 53, -1074L), MPFR_RNDN);
  return std::fabs(difference.rounded());
}

class WorstError {
 public:
  explicit WorstError(const Binary& function) : function_(function) {}

  void measure(double x, double y) {
    Precise truth;
    function_.reference(truth, Precise(x), Precise(y), MPFR_RNDN);
    const double error = error_in_ulp(function_.ours(x, y), truth);
    if (error <= error_) return;
    error_ = error;
    x_ = x;
    y_ = y;
  }

  void sample_and_check(const std::vector<DrawPair>& draws) {
    const char* effort = std::getenv("DICEMILL_MATH_EFFORT");
    const long samples = function_.samples * (effort != nullptr ? std::stol(effort) : 1);
    Random random(1);
    for (const DrawPair& draw : draws) {
      for (long i = 0; i < samples; ++i) {
        const auto [x, y] = draw(random);
        measure(x, y);
      }
    }
    char report[200];
    std::snprintf(report, sizeof report, "%-16s %6.2f ulp at %.17g, %.17g", function_.name.c_str(),
                  error_, x_, y_);
    if (effort != nullptr) std::puts(report);
    CHECK_MESSAGE(error_ <= function_.bound, std::string(report));
  }

 private:
  const Binary& function_;
  double error_ = 0;
  double x_ = 0;
  double y_ = 0;
};

}  // namespace

DrawPair pairs(const Draw& first, const Draw& second) {
  return [=](Random& random) { return std::pair{first(random), second(random)}; };
}

void check_accuracy(const Unary& function, const std::vector<Draw>& draws) {
  const Binary ignoring_y{function.name, [&](double x, double) { return function.ours(x); },
                          [&](mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr, mpfr_rnd_t rounding) {
                            return function.reference(result, x, rounding);
                          },
                          function.bound, function.samples};
  WorstError worst(ignoring_y);
  for (const double x : special_values()) worst.measure(x, 0);

  const Draw zero = [](Random&) { return 0.0; };
  std::vector<DrawPair> all{pairs(any_double(), zero), pairs(magnitudes(-60, 60), zero)};
  for (const Draw& draw : draws) all.push_back(pairs(draw, zero));
  worst.sample_and_check(all);
}

void check_accuracy(const Binary& function, const std::vector<DrawPair>& draws) {
  WorstError worst(function);
  for (const double x : special_values()) {
    for (const double y : special_values()) worst.measure(x, y);
  }
  std::vector<DrawPair> all = draws;
  all.push_back(pairs(any_double(), any_double()));
  worst.sample_and_check(all);
}

}  // namespace dicemill::test
