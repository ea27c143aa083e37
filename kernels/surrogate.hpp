#pragma once

#include <compare>
#include <span>
#include <vector>

#include "kernels/points.hpp"

// A polynomial chaos expansion: a sum of products of orthonormal polynomials, whose variance and
// Sobol indices follow exactly from its coefficients.

namespace dicemill {

inline constexpr std::size_t highest_degree = 12;

/// A polynomial of one axis: Hermite's in its normal score, or else Legendre's in its place.
struct Factor {
  std::size_t axis = 0;
  std::size_t degree = 0;
  bool is_hermite = false;

  auto operator<=>(const Factor&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct SurrogateTerm {
  double coefficient = 0;
  /// By rising axis.
  std::vector<Factor> factors;
};

/// It has no constant term.
using Surrogate = std::vector<SurrogateTerm>;

/// Fills in the polynomials of degree 1 and up at these places in (0, 1), a row for each.
void fill_polynomials(bool is_hermite, std::span<const double> places, std::span<double> rows);

/// As a Round has them.
void append_surrogate(std::vector<double>& numbers, const Surrogate& surrogate);
/// Takes the first off the numbers. Throws an Error if they are malformed.
Surrogate take_surrogate(std::span<const double>& numbers, std::size_t axes);

/// How much it changes from a group's first point to each variant (portable/points.h), as
/// [variant][lane], given blocks of the first and the second points.
std::vector<double> changes_at_variants(const Surrogate& surrogate, std::size_t axes,
                                        const double* first, const double* second);

}  // namespace dicemill
