#pragma once

#include <vector>

#include "sampler/search/slope.hpp"

namespace dicemill {

/// How an output grows towards one end of an axis, as a ladder saw it.
class GrowingEnd {
 public:
  GrowingEnd(Side side, const Slope& slope) : side_(side) {
    for (std::size_t rung = 0; rung + 1 < slope.count(); ++rung) {
      const double rate = slope.fall(rung, rung + 1) / (slope.depth(rung + 1) - slope.depth(rung));
      steps_.push_back({slope.depth(rung), slope.mass(rung), rate});
    }
  }

  [[nodiscard]] Side side() const { return side_; }
  [[nodiscard]] bool grows() const { return std::ranges::any_of(steps_, &Step::grows); }

  /// The standard deviation of an estimate, from one sample, of all that lies beyond this depth.
  [[nodiscard]] double spread_beyond(double depth) const {
    const auto next = std::ranges::upper_bound(steps_, depth, {}, &Step::depth);
    if (next == steps_.begin() || !next[-1].grows()) return 0;
    const Step& step = next[-1];
    // That of a Pareto tail, whose variance is infinite from an index of 0.5.
    const double index = std::min(1 - step.rate, 0.4);
    const double mass = dm_exp(step.log_mass - (1 - index) * (depth - step.depth)) / (1 - index);
    return std::isfinite(mass) ? mass * index / std::sqrt(1 - 2 * index) : 0;
  }

 private:
  /// From one rung to the next, the mass per e-fold of depth falls at this rate: 1 for a constant.
  struct Step {
    double depth = 0, log_mass = 0, rate = 1;

    [[nodiscard]] bool grows() const { return rate < 0.95; }
  };

  Side side_;
  std::vector<Step> steps_;
};

}  // namespace dicemill
