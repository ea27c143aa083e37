// Measures a function's error against MPFR.
#pragma once

#include <mpfr.h>

#include <functional>
#include <string>
#include <vector>

#include "inputs.hpp"

namespace dicemill::test {

/// An MPFR number with bits enough to judge a double by.
class Precise {
 public:
  explicit Precise(double value = 0) {
    mpfr_init2(value_, 128);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  Precise(const Precise&) = delete;
  Precise& operator=(const Precise&) = delete;
  ~Precise() { mpfr_clear(value_); }

  operator mpfr_ptr() { return value_; }
  [[nodiscard]] double rounded() const { return mpfr_get_d(value_, MPFR_RNDN); }

 private:
  mpfr_t value_;
};

struct Unary {
  std::string name;
  double (*ours)(double);
  int (*reference)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  double bound = 4;
  int samples = 10000;  ///< from each draw
};

struct Binary {
  std::string name;
  std::function<double(double, double)> ours;
  std::function<int(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)> reference;
  double bound = 4;
  int samples = 10000;
};

using DrawPair = std::function<std::pair<double, double>(Random&)>;

DrawPair pairs(const Draw& first, const Draw& second);

/// Checks the bound on the special values, on any double and on each draw.
/// DICEMILL_MATH_EFFORT=N multiplies the samples by N and prints the worst error.
void check_accuracy(const Unary& function, const std::vector<Draw>& draws);
void check_accuracy(const Binary& function, const std::vector<DrawPair>& draws);

}  // namespace dicemill::test
