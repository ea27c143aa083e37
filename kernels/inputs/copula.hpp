#pragma once

#include <optional>
#include <vector>

#include "dicemill/model.hpp"
#include "kernels/inputs/steps.hpp"

// Correlated inputs have correlated normal scores: a Gaussian copula, also called Nataf's model.

namespace dicemill::inputs {

/// A quantile function in two forms.
struct Expansion {
  /// Its coefficients for the Hermite polynomials of degree 1 and up, scaled so that all their
  /// squares would add up to 1.
  std::vector<double> terms;
  /// For where the terms that were left out matter.
  Steps steps;
};

/// Of a quantile table's values, or of their ranks. Nothing if these are constant, or have no
/// finite variance.
std::optional<Expansion> expansion_of(const double* table, bool of_ranks);

/// The correlations that two such inputs can have.
Bounds attainable_correlations(const Expansion& first, const Expansion& second);

/// The correlation of their scores that gives them this one. Nothing if there is none.
std::optional<double> correlation_of_scores(const Expansion& first, const Expansion& second,
                                            double wanted);

/// Rows up to the diagonal.
using Triangle = std::vector<std::vector<double>>;

/// Turns correlations into their Cholesky factor. If no variables can have them, it returns the
/// first row that shows so.
std::optional<std::size_t> factorise(Triangle& matrix);

}  // namespace dicemill::inputs
