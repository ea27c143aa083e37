#pragma once

// The incomplete gamma and beta functions. They are built on our own math, since a library's would
// give other last bits on other machines, and these decide an input's values.

namespace dicemill::inputs {

/// The probabilities below and above a value. The smaller one is precise.
struct Tails {
  double lower = 0;
  double upper = 0;
};

/// x^shape exp(-x) / gamma(shape), which is x times the density. `log_x` counts where x underflows.
double gamma_kernel(double shape, double x, double log_x);
Tails gamma_tails(double shape, double x, double log_x);

/// A place in (0, 1), by the logarithms of its distances from 0 and from 1.
struct UnitPlace {
  double log_x = 0;
  double log_y = 0;
};

/// x^a y^b / B(a, b), which is x y times the density.
double beta_kernel(double a, double b, UnitPlace place);
Tails beta_tails(double a, double b, UnitPlace place);

}  // namespace dicemill::inputs
