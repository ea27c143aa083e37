#include "sampler/search/reference_points.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/wide.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

/// A weight counts as unmet from this many times the largest that was met.
constexpr double beyond_largest = 2;

/// For all outputs together, for the sake of memory.
constexpr std::size_t most_sightings = 1 << 20;

double capped_exp(double exponent) { return dm_exp(std::min(exponent, 700.0)); }

}  // namespace

void ReferencePoints::add(std::span<const double> point, std::span<const double> heights,
                          double log_count, double copies) {
  append_point(points_, size(), point, 1);
  heights_.insert(heights_.end(), heights.begin(), heights.end());
  reference_points_.push_back({groups() - 1, log_count, copies});
}

void ReferencePoints::add_probe(const Probe& probe, const Looks& looks, std::size_t index,
                                std::size_t most, const Looks& by) {
  const std::size_t first = index * looks.each;
  std::vector<double> weights(looks.each * outputs_);
  run_wide([&] {
    for (std::size_t output = 0; output < outputs_; ++output) {
      double top = -1e300;
      for (std::size_t i = 0; i < looks.each; ++i) {
        top = std::max(top, by.log_weight(first + i, output));
      }
      for (std::size_t i = 0; i < looks.each; ++i) {
        weights[i * outputs_ + output] =
            dm_exp(std::max(by.log_weight(first + i, output) - top, -700.0));
      }
      // What is left of a zero must not count.
      for (std::size_t i = output; i < weights.size(); i += outputs_) {
        weights[i] = weights[i] > 1e-300 ? weights[i] : 0;
      }
    }
  });
  const std::vector<Pick> picks = pick_by_weight(importance_of(weights, outputs_), most);
  if (picks.empty()) return;
  add_group(spacing_of(probe, static_cast<double>(looks.each)));
  const double log_each = dm_log(static_cast<double>(looks.each));
  for (const auto [sample, copies] : picks) {
    add(point_of(looks.points, first + sample),
        std::span(looks.heights).subspan((first + sample) * outputs_, outputs_),
        looks.log_densities[first + sample] + log_each, copies);
  }
}

Probe ReferencePoints::around(std::size_t index) const {
  Probe probe = spacings_[reference_points_[index].group];
  // In few dimensions the samples are far closer than most peaks are wide, and a fit narrows fast.
  for (double& width : probe.widths) width *= points_.axes <= 2 ? 8 : 1;
  for (std::size_t axis = 0; axis < points_.axes; ++axis) {
    probe.centre[axis] = probe.space->along(axis, points_.at(index, axis));
  }
  return probe;
}

void Reach::add(const ReferencePoints& reference_points, std::span<const double> log_densities) {
  for (std::size_t output = 0; output < sightings_.size(); ++output) {
    std::vector<Sighting>& own = sightings_[output];
    run_wide([&] {
      for (std::size_t i = 0; i < reference_points.size(); ++i) {
        const double height = reference_points.height(i, output);
        if (height == log_of_zero) continue;
        const Sighting sighting{capped_exp(height - log_densities[i]),
                                capped_exp(height - reference_points[i].log_count),
                                reference_points[i].copies, groups_ + reference_points[i].group};
        if (sighting.mass > 0) own.push_back(sighting);
      }
    });
    std::stable_sort(own.begin(), own.end(), [](const Sighting& left, const Sighting& right) {
      return left.weight > right.weight;
    });
    own.resize(std::min(own.size(), most_sightings / sightings_.size()));
    own.shrink_to_fit();
  }
  groups_ += reference_points.groups();
}

double Reach::missed(std::size_t output, double largest, double samples) const {
  const double limit = beyond_largest * largest;
  std::vector<double> sums;
  for (const Sighting& sighting : sightings_[output]) {
    if (sighting.weight <= limit) break;
    // As if the proposal's samples were of its group, so that a lucky hit is not overrated.
    const double mass = 1 / (1 / sighting.mass + samples / sighting.weight);
    sums.resize(groups_);
    sums[sighting.group] += sighting.copies * mass * (1 - limit / sighting.weight);
  }
  // Groups overlap, so their estimates cannot be added up.
  return sums.empty() ? 0 : *std::max_element(sums.begin(), sums.end());
}

void add_missed(Findings& findings, std::size_t output, double missed) {
  if (missed == 0) return;
  OutputEstimate& estimate = findings.outputs[output];
  estimate.was_always_zero = false;
  estimate.is_carried_by_few |= missed > estimate.error.value_or(0);
  // The reference points may have seen only a part of it.
  add_to_error(findings, output, 2 * missed);
}

}  // namespace dicemill
