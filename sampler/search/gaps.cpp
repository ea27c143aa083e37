#include "sampler/search/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/wide.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/search/scouts.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

constexpr int most_generations = 24;
constexpr std::size_t most_leads_at_once = 12;
/// A point counts as hardly reached from about this many e-folds above the mean weight.
constexpr double gap_weight = 3.5;
/// Of a gap's share in its output. Less is left to the reference points.
constexpr double least_log_share = -11;

/// Lowers each height by as much as the proposal and the gaps so far reach it: those whose weights
/// are less than `from` e-folds above the mean.
void discount(Looks& looks, const Coverage& coverage, const std::vector<Peak>& gaps, double from) {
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
      if (height > log_of_zero) height -= 4 * dm_log1p(dm_exp(dm_clamp(from - weight, -40, 40)));
    }
  });
}

/// A straight ridge goes on, if at all, from either end of its longest direction.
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

/// The highest of the looks around a part.
struct Promise {
  std::size_t look = 0;
  /// By how many e-folds the mass there passes the least that matters.
  double excess = 0;
};

std::vector<Promise> promises_of(const Looks& looks, const Coverage& coverage,
                                 std::span<const Lead> parts) {
  const std::size_t each = looks.each;
  const std::vector<double> stretches = parts.front().probe.space->link_stretches(looks.linked);
  std::vector<Promise> promises(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::size_t output = parts[i].output;
    const auto height = [&](std::size_t at) { return looks.height(at, output) - stretches[at]; };
    std::size_t highest = i * each;
    for (std::size_t at = i * each; at < (i + 1) * each; ++at) {
      if (height(at) > height(highest)) highest = at;
    }
    // As if a Gaussian of the same size stood there, whose top the scout has missed by a little.
    const double log_mass = height(highest) + parts[i].probe.log_volume() + 2;
    promises[i] = {highest, log_mass - coverage.log_sizes[output] - least_log_share};
  }
  return promises;
}

/// For each group of looks, moves its part to the highest sample that nothing reaches yet. Adds
/// those that promise enough mass.
void add_highest(Looks looks, const Coverage& coverage, const std::vector<Peak>& gaps,
                 std::span<const Lead> parts, std::vector<Lead>& leads) {
  discount(looks, coverage, gaps, 2 * gap_weight);  // its own samples show a shallower gap
  const std::vector<Promise> promises = promises_of(looks, coverage, parts);
  std::vector<double> excesses(parts.size());
  std::ranges::transform(promises, excesses.begin(), &Promise::excess);
  for (const std::size_t i : best_of(excesses, most_leads_at_once)) {
    Lead& lead = leads.emplace_back(parts[i]);
    lead.probe.centre = point_of(looks.linked, promises[i].look);
    for (double& width : lead.probe.widths) width /= 2;
  }
}

/// Sends scouts around each Gaussian. Off a ridge's crest the model falls fast, so the highest
/// scout that nothing reaches yet lies where the ridge goes on, however it bends there. Drops the
/// parts that hold next to nothing, such as those left from the way up to the ridge.
void add_crests(Prober& prober, const Coverage& coverage, const std::vector<Peak>& gaps,
                std::vector<Lead>& parts, std::vector<Lead>& leads) {
  const Space& space = *coverage.space;
  const std::size_t each = prober.fitting(1024, parts.size());
  if (each < DM_LANES || !prober.can_afford(each * parts.size())) return;
  std::vector<Probe> scouts;
  for (const Lead& part : parts) {
    Probe& scout = scouts.emplace_back(part.probe);
    for (double& width : scout.widths) width *= 1 + 4 / std::sqrt(space.axes());
  }
  Looks looks = prober.look(scouts, each);
  std::vector<Lead> weighty;
  const std::vector<Promise> promises = promises_of(looks, coverage, parts);
  // Beside the best, since in many dimensions every scout falls well short of the top.
  const double best = std::ranges::max(promises, {}, &Promise::excess).excess;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (promises[i].excess > best + least_log_share - 2) weighty.push_back(parts[i]);
  }
  add_highest(std::move(looks), coverage, gaps, parts, leads);
  parts = std::move(weighty);
}

/// Where the ridges that these Gaussians lie along may go on. Only the first few have
/// their ends tried, which is what finds a ridge in many dimensions.
std::vector<Lead> leads_beyond(Prober& prober, const Coverage& coverage,
                               const std::vector<Peak>& gaps, std::vector<Lead> parts) {
  for (Lead& part : parts) part.probe = part.probe.in(*coverage.space);
  std::erase_if(parts, [](const Lead& part) { return !part.probe.is_precise(); });
  std::vector<Lead> crests, leads;
  if (!parts.empty()) add_crests(prober, coverage, gaps, parts, crests);
  for (const Lead& part : parts) {
    if (leads.size() < most_leads_at_once) add_ends(part, leads);
  }
  leads.insert(leads.end(), crests.begin(), crests.end());
  return leads;
}

}  // namespace

std::vector<Lead> leads_along_axes(Prober& prober, const Coverage& coverage, Lead part) {
  part.probe = part.probe.unsheared();
  const std::vector<Probe> scouts = line_scouts(part.probe);
  const std::size_t each = prober.fitting(512, scouts.size());
  std::vector<Lead> leads;
  if (!part.probe.is_precise() || each < DM_LANES || !prober.can_afford(each * scouts.size()))
    return leads;
  add_highest(prober.look(scouts, each), coverage, {}, std::vector(scouts.size(), part), leads);
  return leads;
}

std::vector<Peak> find_gaps(Prober& prober, const Coverage& coverage, std::vector<Lead> leads,
                            ReferencePoints& reference_points) {
  std::vector<Peak> gaps;
  std::vector<Lead> parts = coverage.ridge;
  for (int generation = 0; generation < most_generations; ++generation) {
    for (Lead& lead : leads_beyond(prober, coverage, gaps, std::exchange(parts, {})))
      leads.push_back(std::move(lead));
    if (leads.empty()) break;
    for (Peak& gap :
         fit_peaks(prober, std::exchange(leads, {}), gaps, reference_points,
                   [&](Looks& looks) { discount(looks, coverage, gaps, gap_weight); })) {
      if (gap.log_mass < coverage.log_sizes[gap.output] + least_log_share) continue;
      parts.push_back({gap.probe, gap.output});
      gaps.push_back(std::move(gap));
    }
  }
  return gaps;
}

}  // namespace dicemill
