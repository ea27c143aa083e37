#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "kernels/portable/math.h"
#include "sampler/search/probes.hpp"

// What the rungs of a ladder tell of how an output falls off.

namespace dicemill {

/// A ladder ends where each e-fold of depth takes this much off the logarithm of the mass.
constexpr double clear_fall = 0.25;
/// A mass per e-fold that falls as this power of the depth or less has no finite sum, or none that
/// doubles can reach.
constexpr double diverging_power = 1.1;
/// Below e^-32 of an output's size, nothing can change its mean.
constexpr double negligible_folds = 32;

/// One end of one axis.
struct Side {
  std::size_t axis = 0;
  double sign = 1;
};

struct Rung {
  double depth = 0;
  /// [sample][output]: the logarithm of the output's mass per e-fold, and its bare value.
  std::vector<double> masses;
  std::vector<double> values;
};

/// Goes towards one end, or towards the corner in which several meet.
struct Ladder {
  std::vector<Side> sides;
  /// Deeper than this, a point rounds to the bound or lies past its link's wall.
  double limit = 0;
  std::vector<Rung> rungs = {};
  std::vector<double> planned = {};
};

/// One output, as a ladder sees it.
class Slope {
 public:
  Slope(const Ladder& ladder, std::size_t output, std::size_t outputs)
      : rungs_(ladder.rungs), output_(output), outputs_(outputs) {
    // A rung on which the model mostly fails ends what can be known.
    while (count_ < rungs_.size() && 4 * working(count_) >= samples()) ++count_;
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] bool is_cut_short() const { return count_ < rungs_.size(); }
  [[nodiscard]] double depth(std::size_t rung) const { return rungs_[rung].depth; }

  /// The logarithm of the mean mass per e-fold.
  [[nodiscard]] double mass(std::size_t rung) const {
    return shared_mass(rung, rung) - dm_log(static_cast<double>(working(rung)));
  }
  /// By how many e-folds the mass is less on the later rung. Only samples that are not zero on
  /// either are compared, since an event that begins between the two is no rise without end. NaN if
  /// there are none.
  [[nodiscard]] double fall(std::size_t earlier, std::size_t later) const {
    if (mass(later) == log_of_zero) return HUGE_VAL;
    return shared_mass(earlier, later) - shared_mass(later, earlier);
  }
  /// Per e-fold of depth, between the last two rungs.
  [[nodiscard]] double last_rate() const {
    return fall(count_ - 2, count_ - 1) / (depth(count_ - 1) - depth(count_ - 2));
  }
  /// The last rung that is at most two thirds as deep.
  [[nodiscard]] std::size_t well_before(std::size_t rung) const {
    std::size_t earlier = rung - 1;
    while (earlier > 0 && 3 * depth(earlier) > 2 * depth(rung)) --earlier;
    return earlier;
  }

  /// If the output goes on falling as it did. A fall that slackens is a power of the depth.
  [[nodiscard]] double mass_beyond(double limit) const {
    const double rate = last_rate();
    if (!(rate > 0) || std::isinf(rate)) return 0;
    const std::size_t last = count_ - 1;
    const std::size_t earlier = well_before(last);
    const bool slackens =
        rate < clear_fall && fall(earlier, last) > 1.1 * rate * (depth(last) - depth(earlier));
    if (!slackens) return dm_exp(mass(last) - rate * (limit - depth(last))) / rate;
    const double power = std::max(rate * depth(last), diverging_power);
    return dm_exp(mass(last) - power * dm_log(limit / depth(last))) * limit / (power - 1);
  }

  /// Whether it drops to just zero from 1e-7 to 1e-11 off the end, as (1 - cos(x)) / x^2 does by
  /// its rounding errors.
  [[nodiscard]] bool cancels_to_zero() const {
    for (std::size_t rung = 1; rung < count_; ++rung) {
      const double between = (depth(rung - 1) + depth(rung)) / 2;
      if (between > 16 && between <= 26 && mass(rung) == log_of_zero &&
          mass(rung - 1) > mass(0) - between)
        return true;
    }
    return false;
  }

  [[nodiscard]] bool has_both_signs(std::size_t rung) const {
    std::size_t above = 0;
    std::size_t below = 0;
    each_working(rung, [&](std::size_t at) {
      above += rungs_[rung].values[at] > 0 ? 1 : 0;
      below += rungs_[rung].values[at] < 0 ? 1 : 0;
    });
    return 8 * std::min(above, below) >= samples();
  }

 private:
  /// The logarithm of the sum over the samples that are not zero on rung `peer`.
  [[nodiscard]] double shared_mass(std::size_t rung, std::size_t peer) const {
    std::vector<double> masses;
    each_working(peer, [&](std::size_t at) {
      if (rungs_[peer].masses[at] > log_of_zero) masses.push_back(rungs_[rung].masses[at]);
    });
    return log_sum(masses);
  }

  [[nodiscard]] std::size_t samples() const { return rungs_.front().values.size() / outputs_; }
  template <typename Visit>
  void each_working(std::size_t rung, const Visit& visit) const {
    for (std::size_t at = output_; at < rungs_[rung].values.size(); at += outputs_) {
      if (!std::isnan(rungs_[rung].values[at])) visit(at);
    }
  }
  [[nodiscard]] std::size_t working(std::size_t rung) const {
    std::size_t count = 0;
    each_working(rung, [&](std::size_t) { ++count; });
    return count;
  }

  const std::vector<Rung>& rungs_;
  std::size_t output_;
  std::size_t outputs_;
  std::size_t count_ = 0;
};

/// In (exp(x) - 1 - x) / x^2 the mass falls off, and then rises again with signs that are random.
/// Returns the first rung that has only such rounding errors.
std::optional<std::size_t> first_noise(const Slope& slope);

/// `log_size` is of the output's mean size, as far as it is known.
bool diverges(const Slope& slope, double log_size);

}  // namespace dicemill
