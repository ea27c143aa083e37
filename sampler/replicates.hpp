#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sampler/sampler.hpp"

namespace dicemill {

/// Independent estimates of the same thing. Their pooled mean is the result, and their spread gives
/// its error.
class Replicates final : public Findings {
 public:
  Replicates(const Shape& shape, std::size_t count);

  /// Lengthens one replicate.
  void add(std::size_t replicate, std::uint64_t samples, const StrandResult& result);

  [[nodiscard]] std::size_t count() const { return replicates_.size(); }
  [[nodiscard]] std::uint64_t length(std::size_t replicate) const {
    return replicates_[replicate].samples;
  }

  [[nodiscard]] std::uint64_t samples() const override { return samples_; }
  [[nodiscard]] std::vector<OutputEstimate> outputs() const override;
  [[nodiscard]] std::vector<Estimate> bins() const override;

 private:
  struct Replicate {
    std::uint64_t samples = 0;
    std::vector<Quad> sums;
    std::vector<double> largest;
    std::vector<double> bin_means;
  };

  /// From each replicate's sum.
  [[nodiscard]] Estimate pool(const std::vector<Quad>& sums) const;
  [[nodiscard]] bool is_carried_by_few(std::size_t output, double error) const;

  Shape shape_;
  std::vector<Replicate> replicates_;
  std::uint64_t samples_ = 0;
};

}  // namespace dicemill
