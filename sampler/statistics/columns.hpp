#pragma once

#include <map>

#include "dicemill/statistics.hpp"
#include "sampler/statistics/quantile_grid.hpp"
#include "sampler/statistics/sobol_indices.hpp"

namespace dicemill {

/// A model's columns with their centres and scales, which turn the columns' means into statistics.
class Columns {
 public:
  Columns(const Model& model, const Pilot& pilot);

  /// As a Round has them.
  [[nodiscard]] std::vector<double> constants() const;
  /// Empty if no output has Sobol indices.
  [[nodiscard]] std::vector<double> sensitivity_units() const;

  [[nodiscard]] std::vector<QuantileGrid>& grids() { return grids_; }
  /// For each log output, what is taken off it before the exponential.
  [[nodiscard]] std::map<std::size_t, double>& shifts() { return shifts_; }

  /// Makes each bin of a grid hold all further out too, so that those sums get errors of their own.
  void sum_grids(StrandResult& strand, std::uint64_t samples) const;
  /// For each grid.
  [[nodiscard]] std::vector<TailCurve> curves(const Findings& of_columns) const;

  /// The findings for the user: of the outputs and their statistics, and of the model's histograms.
  /// `indices` may be null. A quantile in a gap is given up if the run `is_long`.
  [[nodiscard]] Findings findings(const Findings& of_columns, const std::vector<TailCurve>& curves,
                                  const SobolIndices* indices, bool is_long) const;

 private:
  [[nodiscard]] const Column& column_for(int kind, std::size_t output, double p = 0) const;
  [[nodiscard]] std::size_t grid_for(std::size_t output, double p) const;
  /// In the square of the output's unit.
  [[nodiscard]] OutputEstimate variance_of(std::size_t output, const Findings& of_columns) const;
  /// What the target is relative to, for a place among an output's values.
  [[nodiscard]] double size_of(std::size_t output, const Estimate& place) const;

  const Model& model_;
  Layout layout_;
  std::vector<Statistic> statistics_;
  /// By output, for those that have statistics.
  std::map<std::size_t, Spread> spreads_;
  std::map<std::size_t, double> shifts_;
  std::vector<QuantileGrid> grids_;
};

/// A log output's shift is raised if its mean turns out this many e-folds higher than it allows
/// for.
inline constexpr double most_log_rise = 25;
/// It is lowered if the mean is this many lower, as when the pilot saw only zeros.
inline constexpr double most_log_fall = 200;

}  // namespace dicemill
