#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "dicemill/sampler.hpp"

namespace dicemill {

/// What the replicates' largest terms say of an output's weighted values.
struct Tail {
  double largest = 0;
  /// The median of the replicates' largest.
  double typical = 0;
  /// The share of values above a size falls as that size to the power of -1 / index. The variance
  /// is infinite from 0.5, and the mean from 1. It is 0 for values that have a bound.
  double index = 0;
  /// The largest lies far above the next few, as a first touch of a narrow peak does.
  bool has_outlier = false;
};

/// Independent estimates of the same thing. Their pooled mean is the result, and their spread gives
/// its error.
class Replicates : public std::enable_shared_from_this<Replicates> {
 public:
  Replicates(const Shape& shape, std::size_t count);

  /// Lengthens one replicate.
  void add(std::size_t replicate, std::uint64_t samples, const StrandResult& result);

  [[nodiscard]] std::size_t count() const { return replicates_.size(); }
  [[nodiscard]] std::uint64_t length(std::size_t replicate) const {
    return replicates_[replicate].samples;
  }

  [[nodiscard]] double largest(std::size_t replicate, std::size_t output) const {
    return replicates_[replicate].largest[output];
  }

  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  [[nodiscard]] std::vector<Estimate> bins() const;
  [[nodiscard]] Tail tail(std::size_t output) const;
  /// Their bins follow these replicates as they grow, which a shared_ptr must own.
  [[nodiscard]] Findings findings() const;

 private:
  struct Replicate {
    std::uint64_t samples = 0;
    std::vector<Quad> sums;
    std::vector<double> largest;
    std::vector<double> bin_means;
  };

  /// What turns each replicate's distance from the mean into its deviation; empty if only one has
  /// samples.
  [[nodiscard]] std::vector<double> deviation_scales() const;

  Shape shape_;
  std::vector<Replicate> replicates_;
  std::uint64_t samples_ = 0;
};

}  // namespace dicemill
