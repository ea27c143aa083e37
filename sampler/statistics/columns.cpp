#include "sampler/statistics/columns.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sampler/estimates/deviations.hpp"

namespace dicemill {
namespace {

/// A value of an output with both signs may be zero. Its target is relative to at least this share
/// of the output's spread.
constexpr double least_share_of_spread = 0.25;

std::size_t index_of_output(const Model& model, const std::string& name) {
  return static_cast<std::size_t>(std::ranges::find(model.outputs, name) - model.outputs.begin());
}

void take_logarithm(Findings& findings, std::size_t output, double shift) {
  OutputEstimate& estimate = findings.outputs[output];
  const double mean = estimate.mean;
  estimate.mean = dm_log(mean) + shift;
  estimate.size = 1;
  // Further off, the squeeze may have changed it.
  const double rise = dm_log(mean) - DM_LOG_MEAN;
  if (!(rise > -most_log_fall && rise < 2 * most_log_rise)) estimate.error.reset();
  if (!estimate.error) return;
  estimate.error = std::max(*estimate.error / mean, std::fabs(estimate.mean) * 0x1p-52);
  for (double& deviation : findings.deviations[output]) deviation /= mean;
}

OutputEstimate root_of(OutputEstimate variance, double unit) {
  const double root = std::sqrt(std::max(variance.mean, 0.0));
  if (variance.error) {
    // Where the variance may be zero, the root's slope would be too steep.
    variance.error =
        unit * *variance.error / std::max(2 * root, std::sqrt(*variance.error) + 1e-300);
  }
  variance.mean = unit * root;
  return variance;
}

/// The method searches for rare large values, and the groups of points do not. Whatever variance
/// these have missed may belong to any input.
OutputEstimate checked_index(OutputEstimate index, const OutputEstimate& seen,
                             const OutputEstimate& whole) {
  index.is_carried_by_few |= whole.is_carried_by_few;
  if (!whole.error) index.error.reset();
  if (!index.error || !whole.error || whole.mean <= 0) return index;
  // While few samples carry the variance, its error is mostly a tail that has yet to be measured.
  const double variance = whole.mean + (whole.is_carried_by_few ? 3 : -3) * *whole.error;
  const double missed = variance - seen.mean - 3 * seen.error.value_or(0);
  *index.error += std::max(missed, 0.0) / std::max(variance, whole.mean);
  return index;
}

/// Gives the latest estimate any obstacle that a column has.
void pass_on_obstacle(const Findings& of_columns, const Column& column, Findings& findings) {
  const auto own = std::ranges::find(of_columns.obstacles, column.target, &Obstacle::output);
  if (own == of_columns.obstacles.end() || of_columns.outputs[column.target].was_always_zero)
    return;
  findings.obstacles.push_back({findings.outputs.size() - 1, own->is_divergence, own->cause});
}

}  // namespace

Columns::Columns(const Model& model, const Pilot& pilot)
    : model_(model), layout_(model), statistics_(statistics_of(model)) {
  std::vector<WeightedValue> sorted;
  for (const Column& column : layout_.columns) {
    if (column.kind == DM_EXP) {
      shifts_[column.source] = log_mean_exp(pilot.sorted(column.source)) - DM_LOG_MEAN;
      continue;
    }
    if (!spreads_.contains(column.source))
      spreads_.emplace(column.source, Spread(sorted = pilot.sorted(column.source)));
    if (column.kind == DM_BEYOND) grids_.emplace_back(column, sorted, spreads_.at(column.source));
  }
}

const Column& Columns::column_for(int kind, std::size_t output, double p) const {
  return *std::ranges::find_if(layout_.columns, [&](const Column& column) {
    return column.kind == kind && column.source == output && column.p == p;
  });
}

std::size_t Columns::grid_for(std::size_t output, double p) const {
  const auto grid = std::ranges::find_if(grids_, [&](const QuantileGrid& each) {
    return each.column().source == output && each.column().p == p;
  });
  return static_cast<std::size_t>(grid - grids_.begin());
}

std::vector<double> Columns::constants() const {
  std::vector<double> all;
  for (const Column& column : layout_.columns) {
    if (column.kind == DM_EXP) {
      all.insert(all.end(), {shifts_.at(column.source), 1});
    } else if (column.p > 0) {
      const QuantileGrid& grid = grids_[grid_for(column.source, column.p)];
      all.insert(all.end(), {grid.centre(), grid.scale()});
    } else {
      const Spread& spread = spreads_.at(column.source);
      all.insert(all.end(), {spread.mean, 1 / spread.width});
    }
  }
  return all;
}

std::vector<double> Columns::sensitivity_units() const {
  std::vector<double> units;
  for (const Statistics& wanted : model_.statistics) {
    if (!wanted.sensitivity) continue;
    units.resize(layout_.shape.outputs);
    const std::size_t output = index_of_output(model_, wanted.output);
    units[output] = spreads_.at(output).width;
  }
  return units;
}

void Columns::sum_grids(StrandResult& strand, std::uint64_t samples) const {
  if (grids_.empty()) return;
  const std::size_t first_bin = grids_.front().column().grid - layout_.shape.outputs;
  const auto begin = std::ranges::lower_bound(strand.bins, first_bin, {}, &BinMean::bin);
  const std::vector<BinMean> tallied(begin, strand.bins.end());
  strand.bins.erase(begin, strand.bins.end());
  auto next = tallied.begin();
  GridValues sums{};
  for (const Column& column : layout_.columns) {
    if (column.p == 0) continue;
    const std::size_t first = column.grid - layout_.shape.outputs;
    if (column.kind == DM_BEYOND) {
      sums = {};
      for (; next != tallied.end() && next->bin < first + sums.size(); ++next)
        sums.at(next->bin - first) = next->mean;
      std::partial_sum(sums.rbegin(), sums.rend(), sums.rbegin());
    } else {
      sums = excesses_over_edges(sums, static_cast<double>(strand.sums[column.target] / samples));
    }
    for (std::size_t i = 1; i < sums.size(); ++i) {
      if (sums[i] != 0) strand.bins.push_back({static_cast<std::uint32_t>(first + i), sums[i]});
    }
  }
}

std::vector<TailCurve> Columns::curves(const Findings& of_columns) const {
  if (grids_.empty()) return {};
  const std::vector<Estimate> bins = of_columns.bins();
  std::vector<TailCurve> all;
  for (const Column& column : layout_.columns) {
    if (column.p == 0) continue;
    const auto own = std::span(bins).subspan(column.grid - layout_.shape.outputs, DM_GRID_BINS);
    if (column.kind == DM_BEYOND) {
      all.push_back(grids_[all.size()].curve(own, of_columns));
    } else {
      all.back().add_excesses(own, of_columns.outputs[column.target]);
    }
  }
  return all;
}

OutputEstimate Columns::variance_of(std::size_t output, const Findings& of_columns) const {
  const OutputEstimate& deviation = of_columns.outputs[column_for(DM_DEVIATION, output).target];
  const std::size_t square = column_for(DM_SQUARE, output).target;
  OutputEstimate variance = of_columns.outputs[square];
  variance.mean -= deviation.mean * deviation.mean;
  // The centre is close to the mean, so the second term is small, and its correlation is left out.
  const double error = deviation.error.value_or(0);
  if (variance.error) *variance.error += (2 * std::fabs(deviation.mean) + error) * error;
  return variance;
}

double Columns::size_of(std::size_t output, const Estimate& place) const {
  const Spread& spread = spreads_.at(output);
  const double least = spread.has_both_signs ? least_share_of_spread * spread.lesser_width : 0;
  return std::max(least, std::fabs(place.mean));
}

Findings Columns::findings(const Findings& of_columns, const std::vector<TailCurve>& curves,
                           const SobolIndices* indices, bool is_long) const {
  using enum Statistic::Kind;
  const std::size_t own = model_.outputs.size();
  Findings found = of_columns;
  found.outputs.resize(own);
  found.deviations.resize(own);
  std::erase_if(found.obstacles, [&](const Obstacle& each) { return each.output >= own; });
  for (const auto& [output, shift] : shifts_) take_logarithm(found, output, shift);
  for (const auto& [output, spread] : spreads_) {
    if (spread.has_both_signs) found.outputs[output].size = size_of(output, found.outputs[output]);
  }

  Indices of_output;
  std::size_t axis = 0;
  for (const Statistic& statistic : statistics_) {
    const std::size_t output = index_of_output(model_, statistic.output);
    if (statistic.p > 0) {
      const std::size_t grid = grid_for(output, statistic.p);
      const TailCurve& curve = curves[grid];
      const auto distance = statistic.kind == quantile ? curve.quantile() : curve.shortfall();
      found.outputs.push_back(distance ? grids_[grid].estimate_at(*distance)
                                       : OutputEstimate{{NAN}});
      found.outputs.back().size = size_of(output, found.outputs.back());
      if (statistic.kind != quantile) {
        pass_on_obstacle(of_columns, column_for(DM_EXCESS, output, statistic.p), found);
      } else if (is_long && curve.is_in_a_gap()) {
        found.obstacles.push_back(
            {found.outputs.size() - 1, false,
             "the output has a gap between two values at just this probability, so samples cannot "
             "choose between them; ask for a probability slightly to one side"});
      }
      continue;
    }
    const OutputEstimate variance = variance_of(output, of_columns);
    if (statistic.kind == sd) {
      found.outputs.push_back(root_of(variance, spreads_.at(output).width));
    } else {
      if (statistic.kind == first_order && axis == 0) of_output = indices->of(output);
      const auto& list = statistic.kind == first_order ? of_output.first_order : of_output.total;
      found.outputs.push_back(list.empty()
                                  ? OutputEstimate{{}, variance.was_always_zero}
                                  : checked_index(list[axis], of_output.variance, variance));
      axis = (axis + 1) % layout_.shape.axes;
    }
    pass_on_obstacle(of_columns, column_for(DM_SQUARE, output), found);
  }
  found.deviations.resize(found.outputs.size());

  std::size_t own_bins = 0;
  for (const Histogram& histogram : model_.histograms) own_bins += histogram.bins() + 1;
  found.bins = [all = of_columns.bins, own_bins] {
    std::vector<Estimate> bins = own_bins > 0 ? all() : std::vector<Estimate>();
    bins.resize(own_bins);
    return bins;
  };
  return found;
}

}  // namespace dicemill
