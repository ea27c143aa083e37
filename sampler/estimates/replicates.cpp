#include "sampler/estimates/replicates.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/portable/math.h"
#include "sampler/estimates/deviations.hpp"

namespace dicemill {
namespace {

/// Where a few replicates lie far to one side, a run with fewer of those has both a mean that is
/// off and a spread that is too small.
void widen_for_skew(std::vector<double>& deviations) {
  const double length = length_of(deviations);
  if (length == 0) return;
  double cubes = 0;
  for (const double each : deviations) cubes += (each / length) * (each / length) * (each / length);
  const double factor = std::sqrt(1 + 2 * cubes * cubes);
  for (double& each : deviations) each *= factor;
}

}  // namespace

Replicates::Replicates(const Shape& shape, std::size_t count)
    : shape_(shape),
      replicates_(count, {.sums = std::vector<Quad>(shape.outputs),
                          .largest = std::vector<double>(shape.outputs)}) {}

void Replicates::add(std::size_t replicate, std::uint64_t samples, const StrandResult& result) {
  Replicate& own = replicates_[replicate];
  own.samples += samples;
  samples_ += samples;
  for (std::size_t output = 0; output < shape_.outputs; ++output) {
    own.sums[output] += result.sums[output];
    own.largest[output] = std::max(own.largest[output], result.largest[output]);
  }
  const double share = static_cast<double>(samples) / static_cast<double>(own.samples);
  own.bin_means.resize(shape_.slots - shape_.outputs);
  auto tallied = result.bins.begin();
  for (std::size_t bin = 0; bin < own.bin_means.size(); ++bin) {
    const bool is_tallied = tallied != result.bins.end() && tallied->bin == bin;
    own.bin_means[bin] += ((is_tallied ? tallied++->mean : 0) - own.bin_means[bin]) * share;
  }
}

std::vector<double> Replicates::deviation_scales() const {
  const auto used = static_cast<double>(std::count_if(
      replicates_.begin(), replicates_.end(), [](const auto& own) { return own.samples > 0; }));
  if (used < 2) return {};
  // The spread is itself estimated, which widens the truth's distribution as Student's t does.
  // A run tends to stop when that estimate is low, which takes about as much again.
  const double widening = used > 6 ? (used - 1) / (used - 5) : 4;
  const auto all = static_cast<double>(samples_);
  std::vector<double> scales;
  scales.reserve(count());
  for (const Replicate& replicate : replicates_) {
    // A replicate's distance from the mean is smaller for its own share in that mean.
    const auto own = static_cast<double>(replicate.samples);
    scales.push_back(own * std::sqrt(widening / all / (all - own)));
  }
  return scales;
}

Tail Replicates::tail(std::size_t output) const {
  std::vector<double> largest;
  for (const Replicate& replicate : replicates_) {
    if (replicate.samples > 0) largest.push_back(replicate.largest[output]);
  }
  std::sort(largest.begin(), largest.end(), std::greater());
  const std::size_t half = largest.size() / 2;
  Tail tail{largest.front(), largest[half]};
  if (half < 8) return tail;
  tail.has_outlier = tail.largest - tail.typical > 8 * (largest[3] - tail.typical);
  if (tail.typical == 0) return tail;
  // Hill's estimate. The median of maxima is 0.72 of the way from the top that it assumes.
  for (std::size_t i = 0; i < half; ++i) tail.index += dm_log(largest[i] / tail.typical);
  tail.index *= 0.85 / static_cast<double>(half);
  return tail;
}

Findings Replicates::findings() const {
  Findings found{.samples = samples_,
                 .bins = [self = weak_from_this().lock()] { return self->bins(); }};
  const std::vector<double> scales = deviation_scales();
  for (std::size_t output = 0; output < shape_.outputs; ++output) {
    Quad total = 0;
    double largest = 0;
    for (const Replicate& own : replicates_) {
      total += own.sums[output];
      largest = std::max(largest, own.largest[output]);
    }
    const Quad mean = total / samples_;
    std::vector<double>& deviations = found.deviations.emplace_back(scales.size());
    for (std::size_t i = 0; i < scales.size(); ++i) {
      if (length(i) == 0) continue;
      deviations[i] =
          static_cast<double>((replicates_[i].sums[output] / length(i) - mean) * scales[i]);
    }
    // Sobol replicates of a step can all agree, and all be off by a sample or so.
    const bool varied = largest != std::fabs(static_cast<double>(mean));
    if (varied && !deviations.empty() && length_of(deviations) == 0) {
      deviations.front() = largest / static_cast<double>(samples_);
    }
    widen_for_skew(deviations);
    found.outputs.push_back({estimate_from(static_cast<double>(mean), deviations), largest == 0});
    if (const auto error = found.outputs.back().error) {
      const Tail own = tail(output);
      const auto samples = static_cast<double>(samples_);
      found.outputs.back().is_carried_by_few =
          (own.largest - 4 * own.typical) / samples > *error / 4;
    }
  }
  return found;
}

std::vector<Estimate> Replicates::bins() const {
  std::vector<Estimate> estimates(shape_.slots - shape_.outputs);
  const std::vector<double> scales = deviation_scales();
  std::vector<double> deviations(scales.size());
  for (std::size_t bin = 0; bin < estimates.size(); ++bin) {
    // Measured from the first replicate, so that equal ones give just their value.
    const double first = replicates_.front().bin_means[bin];
    double shift = 0;
    for (const Replicate& own : replicates_) {
      if (own.samples == 0) continue;
      const double share = static_cast<double>(own.samples) / static_cast<double>(samples_);
      shift += (own.bin_means[bin] - first) * share;
    }
    for (std::size_t i = 0; i < scales.size(); ++i) {
      if (length(i) > 0)
        deviations[i] = (replicates_[i].bin_means[bin] - first - shift) * scales[i];
    }
    widen_for_skew(deviations);
    estimates[bin] = estimate_from(first + shift, deviations);
  }
  return estimates;
}

}  // namespace dicemill
