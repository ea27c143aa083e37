#pragma once

#include <optional>
#include <vector>

#include "sampler/estimates/place_rows.hpp"

namespace dicemill {

/// Some samples' orthonormal polynomials along each axis, of degree 1 and up.
class PolynomialRows {
 public:
  static constexpr std::size_t degrees = 8;

  PolynomialRows(const std::vector<Axis>& axes, const PlaceRows& places);

  [[nodiscard]] std::size_t axes() const { return rows_.size(); }
  [[nodiscard]] std::size_t samples() const { return rows_.front().size() / degrees; }
  /// From 0 for the first degree.
  [[nodiscard]] const double* row(std::size_t axis, std::size_t degree) const {
    return &rows_[axis][degree * samples()];
  }

 private:
  std::vector<std::vector<double>> rows_;
};

/// A polynomial with a mean of 0 that follows some values, by Gaussian process regression. It has
/// all products of the axes' polynomials, far more than there are samples. Each counts by the
/// product of its factors' weights, and these are learnt too.
class KernelFit {
 public:
  /// The values have a mean near 0 and a variance near 1. Nothing if it cannot follow them.
  static std::optional<KernelFit> of(PolynomialRows samples, const std::vector<double>& values);

  [[nodiscard]] std::vector<double> values_at(const PolynomialRows& others) const;

 private:
  explicit KernelFit(PolynomialRows samples);

  /// One axis's factor of the kernel, between a sample of `others` and the first own ones.
  void fill_factor(const PolynomialRows& others, std::size_t sample, std::size_t axis,
                   std::span<double> factor) const;
  void fill_kernel(const PolynomialRows& others, std::size_t sample, std::span<double> kernel,
                   std::vector<double>& room) const;
  /// Among so many first samples, as the lower half of a square.
  [[nodiscard]] std::vector<double> kernel_matrix(std::size_t count) const;
  /// A step towards the likeliest weights. Returns the share of the variance that a fit with the
  /// earlier ones left of samples that it had not seen.
  double learn_weights(std::span<const double> values);

  PolynomialRows samples_;
  /// [axis][degree]
  std::vector<double> weights_;
  /// The variance that is left to noise.
  double nugget_ = 1e-3;
  /// For each sample.
  std::vector<double> coefficients_;
};

}  // namespace dicemill
