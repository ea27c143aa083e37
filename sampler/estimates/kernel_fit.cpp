#include "sampler/estimates/kernel_fit.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/surrogate.hpp"
#include "kernels/wide.hpp"
#include "sampler/estimates/dot_product.hpp"

namespace dicemill {
namespace {

/// The work grows as the cube of the samples.
constexpr std::size_t most_samples_for_weights = 256, fewest_samples_for_a_kernel = 16;
constexpr int weight_steps = 4;
/// A poorer fit gains nothing over even points.
constexpr double most_left_by_a_kernel = 0.25, hopeless_from_the_start = 1.5;

/// The factor of the lower half of a square with `nugget` added to its diagonal.
class Cholesky {
 public:
  Cholesky(std::vector<double> square, std::size_t size, double nugget)
      : lower_(std::move(square)), size_(size) {
    run_wide([&] {
      for (std::size_t i = 0; i < size; ++i) {
        double* own = &lower_[i * size];
        for (std::size_t j = 0; j < i; ++j)
          own[j] = (own[j] - dot_product(own, row(j), j)) / row(j)[j];
        // Far out on a normal axis the diagonal is huge, and so are its rounding errors.
        own[i] = std::sqrt(own[i] * (1 + 1e-11) + nugget - dot_product(own, own, i));
      }
    });
  }

  [[nodiscard]] std::vector<double> solve(std::span<const double> values) const {
    std::vector<double> own(values.begin(), values.end());
    for (std::size_t i = 0; i < size_; ++i)
      own[i] = (own[i] - dot_product(row(i), own.data(), i)) / row(i)[i];
    for (std::size_t i = size_; i-- > 0;) {
      own[i] /= row(i)[i];
      for (std::size_t j = 0; j < i; ++j) own[j] -= row(i)[j] * own[i];
    }
    return own;
  }

  /// Its lower half.
  [[nodiscard]] std::vector<double> inverse() const {
    std::vector<double> columns(lower_.size()), square(lower_.size());
    run_wide([&] {
      for (std::size_t i = 0; i < size_; ++i) {
        double* own = &columns[i * size_];
        for (std::size_t j = i; j < size_; ++j)
          own[j] = ((j == i ? 1 : 0) - dot_product(row(j) + i, own + i, j - i)) / row(j)[j];
        for (std::size_t j = 0; j <= i; ++j)
          square[i * size_ + j] = dot_product(own + i, &columns[j * size_ + i], size_ - i);
      }
    });
    return square;
  }

 private:
  [[nodiscard]] const double* row(std::size_t index) const { return &lower_[index * size_]; }

  std::vector<double> lower_;
  std::size_t size_;
};

/// MacKay's: by what the values show of a term, over what is expected of it.
double step_factor(double shown, double expected) {
  return expected > 0 && shown > 0 ? std::clamp(shown / expected, 0.03, 10.0) : 1;
}

}  // namespace

PolynomialRows::PolynomialRows(const std::vector<Axis>& axes, const PlaceRows& places) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    fill_polynomials(has_hermite_polynomials(axes[axis]), places[axis],
                     rows_.emplace_back(degrees * places[axis].size()));
  }
}

KernelFit::KernelFit(PolynomialRows samples) : samples_(std::move(samples)) {
  const double first = 0.5 / static_cast<double>(samples_.axes());
  for (std::size_t i = 0; i < samples_.axes() * PolynomialRows::degrees; ++i)
    weights_.push_back(i % PolynomialRows::degrees == 0 ? first : weights_.back() / 5);
}

std::optional<KernelFit> KernelFit::of(PolynomialRows samples, const std::vector<double>& values) {
  if (values.size() < fewest_samples_for_a_kernel) return std::nullopt;
  KernelFit fit(std::move(samples));
  const auto first = std::span(values).first(std::min(values.size(), most_samples_for_weights));
  for (int step = 1; step <= weight_steps; ++step) {
    const double most =
        step < weight_steps ? hopeless_from_the_start / step : most_left_by_a_kernel;
    if (!(fit.learn_weights(first) < most)) return std::nullopt;
  }
  fit.coefficients_ =
      Cholesky(fit.kernel_matrix(values.size()), values.size(), fit.nugget_).solve(values);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  return std::ranges::all_of(fit.coefficients_, is_finite) ? std::optional(std::move(fit))
                                                           : std::nullopt;
}

void KernelFit::fill_factor(const PolynomialRows& others, std::size_t sample, std::size_t axis,
                            std::span<double> factor) const {
  std::array<double, PolynomialRows::degrees> own{};
  for (std::size_t degree = 0; degree < own.size(); ++degree)
    own[degree] = weights_[axis * own.size() + degree] * others.row(axis, degree)[sample];
  const double* __restrict rows = samples_.row(axis, 0);
  double* __restrict out = factor.data();
  const std::size_t length = samples_.samples();
  for (std::size_t i = 0; i < factor.size(); ++i) {
    double sum = 1;
#pragma GCC unroll 8
    for (std::size_t degree = 0; degree < own.size(); ++degree)
      sum += own[degree] * rows[degree * length + i];
    out[i] = sum;
  }
}

void KernelFit::fill_kernel(const PolynomialRows& others, std::size_t sample,
                            std::span<double> kernel, std::vector<double>& room) const {
  room.resize(kernel.size());
  run_wide([&] {
    std::ranges::fill(kernel, 1);
    for (std::size_t axis = 0; axis < samples_.axes(); ++axis) {
      fill_factor(others, sample, axis, room);
      for (std::size_t i = 0; i < kernel.size(); ++i) kernel[i] *= room[i];
    }
  });
}

std::vector<double> KernelFit::kernel_matrix(std::size_t count) const {
  std::vector<double> square(count * count), room;
  for (std::size_t i = 0; i < count; ++i)
    fill_kernel(samples_, i, {&square[i * count], i + 1}, room);
  return square;
}

double KernelFit::learn_weights(std::span<const double> values) {
  const std::size_t count = values.size();
  const std::vector<double> kernel = kernel_matrix(count);
  const Cholesky factors(kernel, count, nugget_);
  const std::vector<double> inverse = factors.inverse(), own = factors.solve(values);
  std::vector<double> shown(weights_.size()), expected(weights_.size());
  std::vector<double> factor(count), for_shown(count), for_expected(count);
  run_wide([&] {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t axis = 0; axis < samples_.axes(); ++axis) {
        fill_factor(samples_, i, axis, std::span(factor).first(i + 1));
        factor[i] *= 2;  // the diagonal counts half beside the lower half
        for (std::size_t j = 0; j <= i; ++j) {
          const double other_axes = kernel[i * count + j] / factor[j];
          for_shown[j] = other_axes * own[j];
          for_expected[j] = other_axes * inverse[i * count + j];
        }
        for (std::size_t degree = 0; degree < PolynomialRows::degrees; ++degree) {
          const double* row = samples_.row(axis, degree);
          const std::size_t at = axis * PolynomialRows::degrees + degree;
          shown[at] += row[i] * own[i] * dot_product(row, for_shown.data(), i + 1);
          expected[at] += row[i] * dot_product(row, for_expected.data(), i + 1);
        }
      }
    }
  });
  const double variance =
      dot_product(own.data(), values.data(), count) / static_cast<double>(count);
  for (std::size_t at = 0; at < weights_.size(); ++at)
    weights_[at] *= step_factor(shown[at] / variance, expected[at]);
  double trace = 0, left = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double diagonal = inverse[i * count + i];
    trace += diagonal;
    left += (own[i] / diagonal) * (own[i] / diagonal) / static_cast<double>(count);
  }
  nugget_ *= step_factor(dot_product(own.data(), own.data(), count) / variance, trace);
  return left;
}

std::vector<double> KernelFit::values_at(const PolynomialRows& others) const {
  // Each sample's kernel has a mean of 1.
  const double mean = std::accumulate(coefficients_.begin(), coefficients_.end(), 0.0);
  std::vector<double> values, kernel(coefficients_.size()), room;
  for (std::size_t i = 0; i < others.samples(); ++i) {
    fill_kernel(others, i, kernel, room);
    values.push_back(dot_product(kernel.data(), coefficients_.data(), kernel.size()) - mean);
  }
  return values;
}

}  // namespace dicemill
