#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "dicemill/sampler.hpp"
#include "sampler/search/space.hpp"

namespace dicemill {

constexpr double log_of_zero = -std::numeric_limits<double>::infinity();

/// A Gaussian along a space's axes, from which a few samples are drawn to see what is there.
struct Probe {
  const Space* space = nullptr;
  std::vector<double> centre;
  /// Its standard deviations.
  std::vector<double> widths;
  /// The Cholesky factor of its correlations, as a full square, row after row. Empty if it has
  /// none.
  std::vector<double> shape = {};

  /// The standard normal one in the normal space, whose points are uniform in the unit cube.
  static Probe whole(const Space& normal);
  /// About the same place and size in another space.
  [[nodiscard]] Probe in(const Space& other) const;
  /// One with no correlations that fits inside it.
  [[nodiscard]] Probe unsheared() const;
  /// An entry of its covariance's Cholesky factor.
  [[nodiscard]] double factor(std::size_t row, std::size_t column) const {
    if (shape.empty()) return row == column ? widths[row] : 0;
    return widths[row] * shape[row * widths.size() + column];
  }
  /// Whether the doubles of its space are fine enough for it.
  [[nodiscard]] bool is_precise() const;
  /// Of its Cholesky factor's determinant.
  [[nodiscard]] double log_volume() const;
  /// Half of each linked point's squared distance from the centre, in widths.
  [[nodiscard]] std::vector<double> half_squares(const PointBlocks& linked) const;
};

/// Samples with what the model gave. Heights and densities are logarithms, and refer to the unit
/// cube: a sample's weighted value is the exponential of its height less its density.
struct Looks {
  std::size_t outputs = 0;
  /// They come in groups of this many, each drawn from one distribution.
  std::size_t each = 0;
  /// The model's values. The weights are 0 for points that were lost.
  PointBlocks points;
  /// [sample][output]; `log_of_zero` also where the model failed.
  std::vector<double> heights;
  std::vector<double> log_densities;

  /// For probes only: the points along the links.
  PointBlocks linked;
  /// The standard normal points that each probe's were made from.
  PointBlocks normals;
  /// The bare outputs, with NaN for a failure.
  std::vector<double> values;

  [[nodiscard]] std::size_t size() const { return heights.size() / outputs; }
  [[nodiscard]] double height(std::size_t sample, std::size_t output) const {
    return heights[sample * outputs + output];
  }
  [[nodiscard]] double value(std::size_t sample, std::size_t output) const {
    return values[sample * outputs + output];
  }
  [[nodiscard]] double log_weight(std::size_t sample, std::size_t output) const {
    return height(sample, output) - log_densities[sample];
  }
};

/// A sample that a sieve let through.
struct Find {
  std::size_t probe = 0;
  /// The probe, narrowed to the distance between its samples and centred on this one.
  Probe around;
  /// The output with the largest share of its threshold, and that share.
  std::size_t output = 0;
  double share = 0;
};

/// The Sobol points of a strand, made again one at a time.
class SobolPoints {
 public:
  SobolPoints(std::uint64_t seed, std::uint64_t first_address, std::size_t axes);
  SobolPoints(const SobolPoints&) = delete;
  SobolPoints& operator=(const SobolPoints&) = delete;

  std::vector<double> at(std::uint64_t sample);

 private:
  Round round_;
  Planner planner_;
  std::uint64_t first_;
  std::size_t axes_;
  std::vector<double> block_, weights_;
  std::optional<std::uint64_t> made_;
};

/// A probe's widths, shrunk to the distance between this many of its samples.
Probe spacing_of(Probe probe, double samples);

/// Runs probes, as long as an allowance of samples lasts.
class Prober {
 public:
  explicit Prober(Session& session);

  void allow(std::uint64_t samples);
  [[nodiscard]] bool can_afford(std::uint64_t samples) const;
  /// The most samples for each of this many probes, up to `wanted`, whose values fit in a round.
  [[nodiscard]] std::size_t fitting(std::size_t wanted, std::size_t probes) const;

  /// The probes share a space and all their randomness, so that their results can be compared
  /// sample by sample. `each` is a power of two.
  Looks look(std::span<const Probe> probes, std::size_t each);
  /// With the randomness of the last ones.
  Looks look_again(std::span<const Probe> probes, std::size_t each);
  /// The `most` samples of each probe whose bare outputs are largest beside the sieve's thresholds.
  /// If there are twins, it is what the outputs lose in those.
  std::vector<Find> sift(std::span<const Probe> probes, std::span<const Probe> twins,
                         std::uint64_t each, std::vector<double> thresholds, std::size_t most);

  [[nodiscard]] const Shape& shape() const { return session_.shape(); }

 private:
  [[nodiscard]] Round round_of(std::span<const Probe> probes, std::size_t each) const;
  [[nodiscard]] Looks located(std::span<const Probe> probes, const Round& round,
                              std::vector<double> values) const;

  Session& session_;
  std::vector<std::size_t> log_outputs_;
  std::uint64_t end_ = 0;
  std::uint64_t address_ = 0;
};

/// The logarithm of each value's size, plus its sample's offset. NaN counts as zero.
std::vector<double> heights_of(std::span<const double> values, std::span<const double> offsets,
                               std::size_t outputs);

/// The logarithm of the sum of their exponentials.
double log_sum(std::span<const double> logarithms);

}  // namespace dicemill
