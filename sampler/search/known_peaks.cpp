#include "sampler/search/known_peaks.hpp"

#include <algorithm>

namespace dicemill {
namespace {

constexpr std::size_t most_peaks = 192;
/// In e-folds below its output's size.
constexpr double good_share = 5;

}  // namespace

double KnownPeaks::log_mass(std::size_t output) const {
  std::vector<double> masses;
  for (const Peak& peak : peaks_) {
    if (peak.output == output) masses.push_back(peak.log_mass);
  }
  return log_sum(masses);
}

bool KnownPeaks::is_largest(const Peak& peak) const {
  return std::none_of(peaks_.begin(), peaks_.end(), [&](const Peak& other) {
    return other.output == peak.output && other.log_mass > peak.log_mass;
  });
}

void KnownPeaks::keep_largest(std::span<const double> log_sizes) {
  const auto log_share = [&](const Peak& peak) { return peak.log_mass - log_sizes[peak.output]; };
  std::erase_if(peaks_, [&](const Peak& peak) { return log_share(peak) < -faintest_share; });
  std::stable_sort(peaks_.begin(), peaks_.end(), [&](const Peak& left, const Peak& right) {
    return log_share(left) > log_share(right);
  });
  if (peaks_.size() > most_peaks) peaks_.erase(peaks_.begin() + most_peaks, peaks_.end());
}

std::vector<Peak> KnownPeaks::take_unvisited(std::span<const double> log_sizes, std::size_t most) {
  std::vector<Peak> taken;
  for (Peak& peak : peaks_) {
    if (taken.size() == most) break;
    if (peak.was_visited || peak.log_mass < log_sizes[peak.output] - good_share) continue;
    peak.was_visited = true;
    taken.push_back(peak);
  }
  return taken;
}

std::vector<Peak> KnownPeaks::take_sharp(std::size_t most) {
  const auto is_sharp = [](const Probe& probe) {
    for (std::size_t axis = 0; axis < probe.centre.size(); ++axis) {
      const double unit = probe.space->link(axis).type == DM_NORMAL_LINK ? 1 : 0;
      if (probe.widths[axis] < 2e-3 * (std::fabs(probe.centre[axis]) + unit)) return true;
    }
    return false;
  };
  std::vector<Peak> taken;
  for (Peak& peak : peaks_) {
    if (taken.size() == most || peak.was_climbed || !is_sharp(peak.probe)) continue;
    peak.was_climbed = true;
    taken.push_back(peak);
  }
  return taken;
}

std::vector<bool> KnownPeaks::unexplained(const PointBlocks& points,
                                          std::span<const double> heights,
                                          std::size_t output) const {
  std::vector<bool> are(heights.size(), true);
  for (const Peak& peak : peaks_) {
    if (peak.output != output) continue;
    const PointBlocks linked = peak.probe.space->linked(points);
    const std::vector<double> stretches = peak.probe.space->link_stretches(linked);
    const std::vector<double> squares = peak.probe.half_squares(linked);
    // Most peaks have heavier tails than the Gaussian that fits them.
    for (const double widening : {1.0, 1.5, 2.5}) {
      const double level = peak.log_mass + heavy_weight - peak.probe.log_volume() -
                           static_cast<double>(points.axes) * dm_log(widening);
      for (std::size_t i = 0; i < heights.size(); ++i) {
        if (heights[i] < level + stretches[i] - squares[i] / (widening * widening)) are[i] = false;
      }
    }
  }
  return are;
}

bool KnownPeaks::explain(const Peak& peak) const {
  // A later fit may do better than an earlier one of the same peak.
  const auto is_comparable = [&](const Peak& other) {
    return other.output == peak.output && other.log_mass + 1 >= peak.log_mass;
  };
  if (std::none_of(peaks_.begin(), peaks_.end(), is_comparable)) return false;
  const Space& space = *peak.probe.space;
  const PointBlocks centre = one_point(peak.probe.centre);
  const double height =
      peak.log_mass + space.link_stretches(centre).front() - peak.probe.log_volume();
  return !unexplained(space.placed(centre), {&height, 1}, peak.output).front();
}

}  // namespace dicemill
