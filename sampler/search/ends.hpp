#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sampler/search/growing_end.hpp"
#include "sampler/search/reference_points.hpp"

// The ends of the axes. A ladder of probes goes out towards each, in steps that leave ever less of
// the unit interval beyond them, and sees how fast each output falls off.

namespace dicemill {

/// What the ladders found out about one output.
struct EndVerdict {
  /// Where it does not fall off, such as "as x[0] goes to inf"; empty if it does everywhere.
  std::string divergence;
  /// How much of it lies so near a bound that no double does, and where that mostly is.
  double unreachable = 0;
  std::string unreachable_where;
  /// Towards some end it falls off nearly as slowly as if it diverged.
  bool has_slow_end = false;
  std::vector<GrowingEnd> growing;
};

/// A value of an axis past which the search and its mixtures do not go.
struct Wall {
  std::size_t axis = 0;
  double value = 0;
};

struct EndReport {
  std::vector<EndVerdict> outputs;
  /// Past these, a model gives only its own rounding errors.
  std::vector<Wall> walls;
  /// Past these, on infinite axes, next to nothing is left of any output.
  std::vector<Wall> edges;
  /// Near some bound, rounding errors seem to take over, with or without a wall.
  bool has_noisy_end = false;
};

/// The other axes are drawn from `base`, which is in the normal space. Spends about `samples`, and
/// more where an output falls off slowly. `log_sizes` has each output's mean size as far as it is
/// known. A `timid` ladder goes no further than it has reason to.
EndReport look_at_ends(Prober& prober, const Model& model, const Probe& base, std::uint64_t samples,
                       bool timid, std::span<const double> log_sizes,
                       ReferencePoints& reference_points);

}  // namespace dicemill
