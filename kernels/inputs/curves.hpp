#pragma once

#include <functional>
#include <optional>

#include "dicemill/model.hpp"
#include "kernels/inputs/special_functions.hpp"

namespace dicemill::inputs {

/// A continuous distribution. Its functions are called only inside the support.
struct Curve {
  Bounds support;
  std::function<Tails(double)> tails;
  std::function<double(double)> density;
  /// Where the density is not smooth.
  std::optional<double> kink = {};
  /// Smaller tails have lost their precision.
  double least_tail = 1e-305;
};

/// For a distribution that has no table or list of values. It leaves out the shift and the
/// truncation.
Curve curve_of(const Input& input);

Curve shifted(const Curve& curve, double shift);

/// Throws an InputError if the range holds no probability.
Curve truncated(const Curve& whole, Bounds range);
[[noreturn]] void refuse_empty_range(Bounds range);

/// The value of a standard normal variable that has the same tails.
double score_of(Tails tails);
Tails normal_tails(double score);

}  // namespace dicemill::inputs
