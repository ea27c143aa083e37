#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dicemill/sampler.hpp"

namespace dicemill {

/// What the replicates' largest terms say of an output's weighted values.
struct Tail {
  double largest = 0;
  /// The median of their parts' largest.
  double typical = 0;
  /// The share of values above a size falls as that size to the power of -1 / index. The variance
  /// is infinite from 0.5, and the mean from 1. It is 0 for values that have a bound.
  double index = 0;
  /// The largest lies far above the next few, as a first touch of a narrow peak does.
  bool has_outlier = false;
};

/// How many replicates there are. A few long ones are more precise than many short ones, but tell
/// less of their error and their tails. So those are kept in parts.
struct Design {
  std::size_t count = 0;
  /// A power of two. Each part of a replicate is a run of its consecutive samples.
  std::size_t parts = 1;
  /// There are too few replicates for an error, so the spread of their parts counts too.
  bool counts_parts = false;
};

/// Independent estimates of the same thing. Their pooled mean is the result, and their spread gives
/// its error.
class Replicates : public std::enable_shared_from_this<Replicates> {
 public:
  Replicates(const Shape& shape, Design design);
  Replicates(const Shape& shape, std::size_t count) : Replicates(shape, Design{count}) {}

  /// Lengthens one part. They are counted over all replicates.
  void add(std::size_t part, std::uint64_t samples, const StrandResult& result);
  /// Joins a replicate's parts in pairs, which leaves the later half of them empty.
  void join_parts(std::size_t replicate);

  [[nodiscard]] std::size_t count() const { return design_.count; }
  [[nodiscard]] std::size_t parts() const { return design_.parts; }
  [[nodiscard]] std::uint64_t length(std::size_t replicate) const;
  [[nodiscard]] double largest(std::size_t replicate, std::size_t output) const;

  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  [[nodiscard]] std::vector<Estimate> bins() const;
  [[nodiscard]] Tail tail(std::size_t output) const;
  /// Their bins follow these replicates as they grow, which a shared_ptr must own. If there are
  /// `controls`, as [part][output], each is taken off that mean.
  [[nodiscard]] Findings findings(std::span<const double> controls = {}) const;

 private:
  struct Part {
    std::uint64_t samples = 0;
    std::vector<Quad> sums;
    std::vector<double> largest;
    std::vector<double> bin_means;
  };

  /// What turns the distance from the mean of each replicate, and then of each part that counts,
  /// into its deviation; empty if only one replicate has samples.
  [[nodiscard]] std::vector<double> deviation_scales() const;
  /// From each part's distance from the mean.
  void find_deviations(std::span<const double> distances, std::span<const double> scales,
                       std::vector<double>& deviations) const;

  Shape shape_;
  Design design_;
  std::vector<Part> parts_;
  std::uint64_t samples_ = 0;
};

}  // namespace dicemill
