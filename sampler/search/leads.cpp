#include "sampler/search/leads.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace dicemill {
namespace {

/// In e-folds of its Gaussian.
constexpr double near_a_peak = 8;

struct Candidate {
  double log_share = 0;
  std::size_t reference_point = 0;
  std::size_t output = 0;
};

std::vector<Candidate> heavy_points(const ReferencePoints& reference_points,
                                    std::span<const double> log_densities, std::size_t output,
                                    double log_size, const KnownPeaks& known, double faintest) {
  std::vector<Candidate> heavy;
  PointBlocks points{reference_points.points().axes};
  std::vector<double> heights;
  double most = log_size;
  for (std::size_t i = 0; i < reference_points.size(); ++i) {
    const double height = reference_points.height(i, output);
    const double mass = height - reference_points[i].log_count;
    if (height - log_densities[i] <= log_size + heavy_weight || mass < log_size - faintest)
      continue;
    append_point(points, heavy.size(), point_of(reference_points.points(), i), 1);
    heights.push_back(height);
    heavy.push_back({mass, i, output});
    most = std::max(most, mass);
  }
  const std::vector<bool> are_unexplained = known.unexplained(points, heights, output);
  std::vector<Candidate> kept;
  for (std::size_t i = 0; i < heavy.size(); ++i) {
    heavy[i].log_share -= most;
    if (are_unexplained[i] && heavy[i].log_share > -faintest) kept.push_back(heavy[i]);
  }
  return kept;
}

std::vector<std::size_t> off_the_slopes(const Looks& looks, const std::vector<Peak>& peaks,
                                        const Space& own, std::size_t output) {
  // Slopes keep their shape in the model's own coordinates, with its bare values.
  const PointBlocks linked = own.linked(looks.points);
  const std::vector<double> stretches = own.link_stretches(linked);
  std::vector<double> ratios(looks.size(), 0);
  for (const Peak& peak : peaks) {
    const Probe probe = peak.output == output ? peak.probe.in(own) : Probe{};
    if (probe.space == nullptr || !probe.is_precise()) continue;
    const double top = peak.log_mass - probe.log_volume();
    const std::vector<double> expected = probe.half_squares(linked);
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      const double fallen = top - (looks.height(i, output) - stretches[i]);
      ratios[i] = std::max(ratios[i], expected[i] < near_a_peak ? HUGE_VAL : fallen / expected[i]);
    }
  }
  std::vector<std::size_t> samples;
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    if (std::isfinite(ratios[i])) samples.push_back(i);
  }
  if (samples.empty()) return {};
  std::stable_sort(samples.begin(), samples.end(), [&](std::size_t left, std::size_t right) {
    return ratios[left] < ratios[right];
  });
  const double usual = ratios[samples[samples.size() / 2]];
  std::size_t count = 0;
  while (count < std::min(leads_at_once, samples.size()) && ratios[samples[count]] < 0.7 * usual)
    ++count;
  samples.resize(count);
  return samples;
}

}  // namespace

std::vector<Lead> leads_among_reference_points(const ReferencePoints& reference_points,
                                               std::span<const double> log_densities,
                                               std::span<const double> log_sizes,
                                               const KnownPeaks& known, double faintest) {
  std::vector<Candidate> candidates;
  for (std::size_t output = 0; output < log_sizes.size(); ++output) {
    if (std::isnan(log_sizes[output])) continue;
    const auto own =
        heavy_points(reference_points, log_densities, output, log_sizes[output], known, faintest);
    candidates.insert(candidates.end(), own.begin(), own.end());
  }
  std::stable_sort(candidates.begin(), candidates.end(), [](const auto& left, const auto& right) {
    return left.log_share > right.log_share;
  });
  // The heaviest are mostly alike, so each group of reference points has a few places only.
  std::vector<Lead> leads;
  std::map<std::pair<std::size_t, std::size_t>, int> taken;
  for (const Candidate& candidate : candidates) {
    if (leads.size() == leads_at_once) break;
    if (taken[{reference_points[candidate.reference_point].group, candidate.output}]++ >= 3)
      continue;
    leads.push_back({reference_points.around(candidate.reference_point), candidate.output});
  }
  return leads;
}

std::vector<Lead> leads_off_the_slopes(Prober& prober, const Space& normal, const Space& own,
                                       std::uint64_t samples, std::span<const double> log_sizes,
                                       const KnownPeaks& known) {
  const std::size_t each = prober.fitting(samples / 2, 2);
  if (known.all().empty() || each < 64 || !prober.can_afford(2 * each)) return {};
  // Peaks seldom lie in the corners, where nearly all of the cube is.
  std::vector<Probe> probes(2, Probe::whole(normal));
  std::fill_n(probes[0].widths.begin(), normal.steered_axes(), 0.4);
  std::fill_n(probes[1].widths.begin(), normal.steered_axes(), 0.65);
  const Looks looks = prober.look(probes, each);
  std::vector<Lead> leads;
  for (const Peak& peak : known.all()) {
    if (leads.size() >= leads_at_once) break;
    if (!known.is_largest(peak) || std::isnan(log_sizes[peak.output])) continue;
    for (const std::size_t sample : off_the_slopes(looks, known.all(), own, peak.output)) {
      Probe probe = spacing_of(probes[sample / each], static_cast<double>(each));
      probe.centre = point_of(looks.linked, sample);
      leads.push_back({std::move(probe), peak.output});
    }
  }
  return leads;
}

}  // namespace dicemill
