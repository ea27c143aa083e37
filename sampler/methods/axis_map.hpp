#pragma once

#include <cstddef>
#include <vector>

namespace dicemill {

/// One axis of a VEGAS map: bins of (0, 1) that are sampled equally often, and so densely where
/// they are narrow.
class AxisMap {
 public:
  /// A power of two.
  explicit AxisMap(std::size_t bins);

  /// Moves the edges so that each bin holds an equal share of what is wanted. `demand` is each
  /// bin's share now, 1 on average, and `noise` the variance that chance gives to each of them.
  /// Only what stands out from that noise counts. `uniform_share` is spread over all of (0, 1).
  /// The more `axes` are refined from the same samples, the further it must stand out.
  void refine(const std::vector<double>& demand, double noise, double uniform_share,
              std::size_t axes = 1);

  [[nodiscard]] std::size_t bins() const { return edges_.size() - 1; }
  [[nodiscard]] bool is_uniform() const { return is_uniform_; }
  [[nodiscard]] const std::vector<double>& edges() const { return edges_; }
  [[nodiscard]] double width(std::size_t bin) const { return edges_[bin + 1] - edges_[bin]; }

 private:
  std::vector<double> edges_;
  bool is_uniform_ = true;
};

}  // namespace dicemill
