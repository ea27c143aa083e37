#include "sampler/estimates/replicates.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "kernels/portable/math.h"
#include "sampler/estimates/deviations.hpp"

namespace dicemill {
namespace {

/// What the replicates' variance counts for beside their parts', and the other way round. The
/// parts' is the same for noise, and larger where even points gain.
constexpr double share_of_replicates = 0.75, share_of_parts = 0.4;

/// The spread is itself estimated, which widens the truth's distribution as Student's t does. A run
/// tends to stop when that estimate is low, which takes about as much again.
double widening_for(const std::vector<double>& lengths) {
  const auto used = static_cast<double>(lengths.size() - std::ranges::count(lengths, 0.0));
  return used < 2 ? 0 : used > 6 ? (used - 1) / (used - 5) : 4;
}

}  // namespace

Replicates::Replicates(const Shape& shape, Design design)
    : shape_(shape),
      design_(design),
      parts_(design.count * design.parts, {.sums = std::vector<Quad>(shape.outputs),
                                           .largest = std::vector<double>(shape.outputs)}) {}

void Replicates::add(std::size_t part, std::uint64_t samples, const StrandResult& result) {
  Part& own = parts_[part];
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

void Replicates::join_parts(std::size_t replicate) {
  const std::span<Part> own = std::span(parts_).subspan(replicate * parts(), parts());
  const Part empty{.sums = std::vector<Quad>(shape_.outputs),
                   .largest = std::vector<double>(shape_.outputs)};
  for (std::size_t i = 0; i + 1 < parts(); i += 2) {
    Part joined = std::exchange(own[i], empty);
    const Part second = std::exchange(own[i + 1], empty);
    joined.samples += second.samples;
    for (std::size_t output = 0; output < shape_.outputs; ++output) {
      joined.sums[output] += second.sums[output];
      joined.largest[output] = std::max(joined.largest[output], second.largest[output]);
    }
    for (std::size_t bin = 0; bin < second.bin_means.size(); ++bin)
      joined.bin_means[bin] += (second.bin_means[bin] - joined.bin_means[bin]) / 2;
    own[i / 2] = std::move(joined);
  }
}

std::uint64_t Replicates::length(std::size_t replicate) const {
  std::uint64_t samples = 0;
  for (std::size_t i = 0; i < parts(); ++i) samples += parts_[replicate * parts() + i].samples;
  return samples;
}

double Replicates::largest(std::size_t replicate, std::size_t output) const {
  double most = 0;
  for (std::size_t i = 0; i < parts(); ++i)
    most = std::max(most, parts_[replicate * parts() + i].largest[output]);
  return most;
}

std::vector<double> Replicates::deviation_scales() const {
  std::vector<double> wholes, pieces, scales;
  for (std::size_t i = 0; i < count(); ++i) wholes.push_back(static_cast<double>(length(i)));
  for (const Part& part : parts_) pieces.push_back(static_cast<double>(part.samples));
  if (widening_for(wholes) == 0) return {};
  const auto all = static_cast<double>(samples_);
  const auto add_scales = [&](const std::vector<double>& lengths, double widening) {
    // A replicate's distance from the mean is smaller for its own share in that mean.
    for (const double own : lengths)
      scales.push_back(own * std::sqrt(widening / all / (all - own)));
  };
  add_scales(wholes, design_.counts_parts ? share_of_replicates : widening_for(wholes));
  if (design_.counts_parts) add_scales(pieces, share_of_parts * widening_for(pieces));
  return scales;
}

void Replicates::find_deviations(std::span<const double> distances, std::span<const double> scales,
                                 std::vector<double>& deviations) const {
  deviations.assign(scales.size(), 0);
  for (std::size_t i = 0; i < parts_.size() && !scales.empty(); ++i) {
    deviations[i / parts()] += distances[i] / static_cast<double>(parts()) * scales[i / parts()];
    if (design_.counts_parts) deviations[count() + i] = distances[i] * scales[count() + i];
  }
  widen_for_skew(deviations);
}

Tail Replicates::tail(std::size_t output) const {
  std::vector<double> largest;
  for (const Part& part : parts_) {
    if (part.samples > 0) largest.push_back(part.largest[output]);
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

Findings Replicates::findings(std::span<const double> controls) const {
  Findings found{.samples = samples_,
                 .bins = [self = weak_from_this().lock()] { return self->bins(); }};
  const std::vector<double> scales = deviation_scales();
  found.paired_deviations = scales.size();
  std::vector<Quad> sums(parts_.size());
  std::vector<double> distances(parts_.size());
  for (std::size_t output = 0; output < shape_.outputs; ++output) {
    Quad total = 0;
    double largest = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      sums[i] = parts_[i].sums[output];
      if (!controls.empty())
        sums[i] -= Quad{controls[i * shape_.outputs + output]} * parts_[i].samples;
      total += sums[i];
      largest = std::max(largest, parts_[i].largest[output]);
    }
    const Quad mean = total / samples_;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].samples > 0)
        distances[i] = static_cast<double>(sums[i] / parts_[i].samples - mean);
    }
    std::vector<double>& deviations = found.deviations.emplace_back();
    find_deviations(distances, scales, deviations);
    // Sobol replicates of a step can all agree, and all be off by a sample or so.
    const bool varied = largest != std::fabs(static_cast<double>(mean));
    if (varied && !deviations.empty() && length_of(deviations) == 0) {
      deviations.front() = std::sqrt(3.0) * largest / static_cast<double>(samples_);
    }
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
  std::vector<double> distances(parts_.size()), deviations;
  for (std::size_t bin = 0; bin < estimates.size(); ++bin) {
    // Measured from the first part, so that equal ones give just their value.
    const double first = parts_.front().bin_means[bin];
    double shift = 0;
    for (const Part& own : parts_) {
      if (own.samples == 0) continue;
      const double share = static_cast<double>(own.samples) / static_cast<double>(samples_);
      shift += (own.bin_means[bin] - first) * share;
    }
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].samples > 0) distances[i] = parts_[i].bin_means[bin] - first - shift;
    }
    find_deviations(distances, scales, deviations);
    estimates[bin] = estimate_from(first + shift, deviations);
  }
  return estimates;
}

}  // namespace dicemill
