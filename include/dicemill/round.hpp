#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// What a sampler asks of the devices, and what it gets back. A sampler works in the unit cube,
// which has an axis for each coordinate and then for each input.

namespace dicemill {

/// IEEE binary128, done in software and so the same everywhere. No sum or square of doubles
/// overflows it.
#ifdef __x86_64__
using Quad = __float128;
#else
using Quad = long double;
#endif

enum class Sequence {
  random,
  /// Scrambled. An address's low 32 bits are the point's index, and the rest pick the scramble.
  sobol,
};

/// Samples at consecutive addresses, summed together. With the seed, an address fixes all of a
/// sample's randomness.
struct Strand {
  std::uint64_t first_address = 0;
  std::uint64_t samples = 0;
  /// Which of the round's boxes its points lie in, if there are any.
  std::uint64_t box = 0;
};

/// A piecewise linear map of each axis onto itself. With no bins, it leaves points as they are.
struct SeparableMap {
  /// A power of two. They cut each axis into equal parts, before the map.
  std::size_t bins = 0;
  /// For each bin of each axis, an intercept and a slope.
  std::vector<double> lines;
};

/// A mixture of Gaussians with the links that it lives along, laid out as
/// kernels/portable/mixture.h says. With links alone, a round's boxes are Gaussians, laid out as
/// that file says too.
struct Mixture {
  std::size_t components = 0;
  std::size_t band = 0;
  std::vector<double> numbers;
};

/// A rank-1 lattice, which takes the place of Sobol points. What would pick their scramble picks
/// its shift. With no generator, there is no lattice.
struct Lattice {
  /// An odd number for each axis.
  std::vector<std::uint32_t> generator;
  /// Of the transform that makes a model periodic, and weights the points: 0, 2 or 4.
  unsigned order = 0;
};

/// Lets only the samples through that matter to a search, since sending a value takes far longer
/// than making a cheap one. With no thresholds, there is no sieve.
struct Sieve {
  /// For each output. A sample comes back if one of its values is larger in size than that, or
  /// else with the largest share of a threshold that it has, as its chance.
  std::vector<double> thresholds;
  /// If there are any, each sample is taken again, in the twin of its box. Its values are then the
  /// shares of their sizes that they lose there, or 0.
  std::vector<double> twin_boxes;
};

/// A round's points come from its sequence. They go through its mixture, which weights them; or
/// else through its map, which does too, and into their strand's box, which does not.
struct Round {
  /// The run fills these two in.
  std::uint64_t seed = 0;
  std::vector<double> parameters;

  Sequence sequence = Sequence::random;
  SeparableMap map;
  Mixture mixture;
  /// For each axis of each box, a start and a width.
  std::vector<double> boxes;
  /// On this many first axes, a box's start is the very value that the model gets.
  std::size_t pinned_axes = 0;

  std::vector<Strand> strands;
  /// Each sample's weighted outputs, instead of sums.
  bool wants_values = false;
  /// For a round that goes where the model may not be meant to. An output that is not finite, a
  /// look-up outside a table or a failed assert then ends no run: the sample adds nothing to the
  /// sums, and its value is NaN. A mixture or a map excuses only the places that uniform points
  /// seldom reach.
  bool excuses_failures = false;
  /// Only with `wants_values`.
  Sieve sieve = {};

  // The rest is for the built-in methods' statistics: see docs/internals/statistics.md.
  /// The run adds these to the parameters.
  std::vector<double> constants = {};
  /// With `wants_values`: the values are not weighted.
  bool wants_raw_values = false;
  /// A strand's `box` then tells which of its axes take a second set of Sobol points.
  bool has_variants = false;
  /// If there are any, the sums are those of Sobol indices, for each output whose unit is not 0.
  std::vector<double> sensitivity_units = {};
  /// For each such output, a polynomial whose own terms are taken off those sums.
  std::vector<double> surrogates = {};

  /// Only with the Sobol sequence, and with no mixture or boxes. A map is then smoothed.
  Lattice lattice = {};

  [[nodiscard]] std::uint64_t samples() const {
    std::uint64_t total = 0;
    for (const Strand& strand : strands) total += strand.samples;
    return total;
  }
};

struct BinMean {
  /// Counted over all histograms, each with one more for what falls outside it.
  std::uint32_t bin = 0;
  double mean = 0;
};

/// What a strand's samples came to.
struct StrandResult {
  /// For each output, the sum of its weighted values.
  std::vector<Quad> sums;
  /// The largest absolute term of each sum.
  std::vector<double> largest;
  /// In rising order, and only the bins in which something was tallied.
  std::vector<BinMean> bins;
};

/// A whole round: its strands' results or, if it wanted values, each sample's weighted outputs.
struct RoundResult {
  std::vector<StrandResult> strands;
  std::vector<double> values;
  /// If the round has a sieve: the samples that the values belong to, in rising order.
  std::vector<std::uint64_t> kept = {};
};

/// A model's sizes.
struct Shape {
  std::size_t axes = 0;
  std::size_t parameters = 0;
  std::size_t outputs = 0;
  /// The outputs and all bins.
  std::size_t slots = 0;
  double timeout_seconds = 0;
};

}  // namespace dicemill
