#pragma once

#include <array>
#include <optional>
#include <span>

#include "dicemill/sampler.hpp"
#include "kernels/portable/columns.h"

namespace dicemill {

/// A distance from a grid's centre, outwards and in the grid's own unit.
struct Distance {
  double value = 0;
  /// What chance gives, and what only a better centre would take away.
  double noise = 0, coarseness = 0;
  bool is_doubtful = false;
};

using GridValues = std::array<double, DM_GRID_BINS>;

/// The mean excess over each bin's inner edge, from that over the centre and from the probabilities
/// beyond the edges.
GridValues excesses_over_edges(const GridValues& shares, double over_centre);

/// The probability that an output lies beyond each edge of a grid (portable/columns.h), and where
/// that falls to the probability of a quantile's tail.
class TailCurve {
 public:
  /// `bins` has the weight in each bin and all further out. `beyond` is the grid's column, whose
  /// error also counts what the method may have missed.
  TailCurve(std::span<const Estimate> bins, const OutputEstimate& beyond, double tail,
            double samples, bool is_discrete);

  /// Given the grid and the column of DM_EXCESS.
  void add_excesses(std::span<const Estimate> bins, const OutputEstimate& over_centre);

  /// Nothing if it lies outside the grid. Its noise is infinite if there is no telling.
  [[nodiscard]] std::optional<Distance> quantile() const;
  /// The mean beyond that quantile. Nothing if there is none, or no excesses were added.
  [[nodiscard]] std::optional<Distance> shortfall() const;

  /// The bin in which the quantile lies, by its edges.
  [[nodiscard]] Bounds quantile_bin() const { return {place_of(bin_), place_of(bin_ + 1)}; }
  /// The centre's own tail is surely far larger or smaller than the one that is wanted.
  [[nodiscard]] bool is_off_centre() const;
  /// The quantile surely lies beyond the grid's outer edge.
  [[nodiscard]] bool is_past_outer_edge() const;
  /// The curve is level at just this probability, over a stretch that holds no sample.
  [[nodiscard]] bool is_in_a_gap() const;
  [[nodiscard]] double beyond_centre() const { return shares_[DM_GRID_MIDDLE + 1]; }

  /// Of a bin's inner edge.
  static double place_of(int bin);

 private:
  [[nodiscard]] int bin_of_crossing(double errors, int start) const;
  /// Where the curve falls to the tail's probability, if it is raised by so many errors.
  [[nodiscard]] std::optional<double> crossing(double errors) const;
  [[nodiscard]] double mass_of(int bin) const { return shares_[bin] - shares_[bin + 1]; }
  /// How far the bin's samples may lie from where an even spread would put them.
  [[nodiscard]] double coarseness_of(int bin) const;

  GridValues shares_{}, errors_{};
  /// Over the inner edge of the quantile's bin.
  std::optional<OutputEstimate> excess_;
  /// About what one sample in the tail adds to a probability.
  double sample_weight_ = 0;
  double tail_;
  bool is_discrete_;
  bool is_doubtful_;
  int bin_ = 0;
};

}  // namespace dicemill
