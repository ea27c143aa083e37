#pragma once

#include <cstdint>

#include "kernels/layout.hpp"
#include "sampler/statistics/pilot.hpp"
#include "sampler/statistics/tail_curve.hpp"

namespace dicemill {

/// Where the grid for one quantile lies among an output's values, and how it gets nearer.
class QuantileGrid {
 public:
  /// For a column DM_BEYOND, given the first pilot.
  QuantileGrid(const Column& column, const std::vector<WeightedValue>& sorted,
               const Spread& spread);

  [[nodiscard]] const Column& column() const { return column_; }
  /// The columns' constants.
  [[nodiscard]] double centre() const { return centre_; }
  [[nodiscard]] double scale() const { return side_ / unit_; }

  /// `bins` are the grid's, summed from the outside.
  [[nodiscard]] TailCurve curve(std::span<const Estimate> bins, const Findings& findings) const;
  [[nodiscard]] OutputEstimate estimate_at(const Distance& distance) const;

  /// Moves the centre as far towards the quantile as these samples show, if that is a good step.
  bool move_by_pilot(const std::vector<WeightedValue>& sorted, const TailCurve& curve);
  /// Moves it to the quantile, or onto a value nearby that many samples have.
  void move_to(const Distance& quantile, const std::vector<WeightedValue>& sorted,
               const TailCurve& curve);

 private:
  /// Returns the probability beyond the new centre.
  double aim(std::vector<WeightedValue> sorted);

  Column column_;
  /// 1 for an upper tail, and -1 for a lower one.
  double side_;
  double tail_;
  bool is_discrete_;
  double centre_ = 0;
  /// About the distance over which the tail falls by e.
  double unit_;
};

}  // namespace dicemill
