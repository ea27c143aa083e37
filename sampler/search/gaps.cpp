#include "sampler/search/gaps.hpp"

#include <algorithm>

#include "kernels/wide.hpp"
#include "sampler/deviations.hpp"

namespace dicemill {
namespace {

constexpr int most_generations = 10;
constexpr std::size_t most_leads_at_once = 12;
/// A point counts as hardly reached from about this many e-folds above the mean weight.
constexpr double gap_weight = 3.5;
/// Of a gap's share in its output. Less is left to the witnesses.
constexpr double least_log_share = -11;

/// Lowers each height by as much as the proposal and the gaps so far reach it.
void discount(Looks& looks, const Coverage& coverage, const std::vector<Peak>& gaps) {
  std::vector<double> densities = coverage.log_densities(looks.points);
  for (const Peak& gap : gaps) {
    const Space& space = *gap.probe.space;
    const PointBlocks linked = space.linked(looks.points);
    const std::vector<double> stretches = space.link_stretches(linked);
    const std::vector<double> squares = gap.probe.half_squares(linked);
    const double level = gap.log_mass - coverage.log_sizes[gap.output] - gap.probe.log_volume();
    for (std::size_t i = 0; i < densities.size(); ++i) {
      densities[i] = std::max(densities[i], level + stretches[i] - squares[i]);
    }
  }
  run_wide([&] {
    for (std::size_t i = 0; i < looks.heights.size(); ++i) {
      double& height = looks.heights[i];
      const double weight =
          height - densities[i / looks.outputs] - coverage.log_sizes[i % looks.outputs];
      // A steep slope, and not a step, so that a fit can follow it into the gap.
      if (height > log_of_zero)
        height -= 4 * dm_log1p(dm_exp(dm_clamp(gap_weight - weight, -40, 40)));
    }
  });
}

}  // namespace

void add_ends(const Lead& ridge, std::vector<Lead>& leads) {
  const Probe& probe = ridge.probe;
  const std::size_t axes = probe.centre.size();
  // Power iteration, for the standard normal point that the probe takes furthest.
  std::vector<double> normal(axes, 1);
  std::vector<double> step(axes);
  for (int pass = 0; pass < 8; ++pass) {
    const double length = length_of(normal);
    std::vector<double> next(axes);
    for (std::size_t row = 0; row < axes; ++row) {
      const std::size_t first = probe.shape.empty() ? row : 0;
      step[row] = 0;
      for (std::size_t k = first; k <= row; ++k)
        step[row] += probe.factor(row, k) * (normal[k] / length);
      for (std::size_t k = first; k <= row; ++k) next[k] += probe.factor(row, k) * step[row];
    }
    normal = std::move(next);
  }
  for (const double sign : {-1.0, 1.0}) {
    Probe end = probe;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      end.centre[axis] += 2 * sign * step[axis];
      end.widths[axis] *= 0.7;
    }
    leads.push_back({std::move(end), ridge.output});
  }
}

std::vector<Peak> find_gaps(Prober& prober, const Coverage& coverage, std::vector<Lead> leads,
                            Witnesses& witnesses) {
  std::vector<Peak> gaps;
  for (int generation = 0; generation < most_generations && !leads.empty(); ++generation) {
    std::vector<Peak> found = fit_peaks(prober, leads, gaps, witnesses,
                                        [&](Looks& looks) { discount(looks, coverage, gaps); });
    leads.clear();
    for (Peak& gap : found) {
      if (gap.log_mass < coverage.log_sizes[gap.output] + least_log_share) continue;
      if (leads.size() < most_leads_at_once) add_ends({gap.probe, gap.output}, leads);
      gaps.push_back(std::move(gap));
    }
  }
  return gaps;
}

}  // namespace dicemill
