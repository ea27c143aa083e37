#pragma once

#include <span>
#include <vector>

#include "sampler/search/known_peaks.hpp"

// Where to look for further peaks. An output whose size is NaN is left out.

namespace dicemill {

constexpr std::size_t leads_at_once = 12;

/// The reference points that stand for most, of those that are heavy both at these densities and
/// beside the `known` peaks, and that stand for no less than `faintest` e-folds below their
/// output's size.
std::vector<Lead> leads_among_reference_points(const ReferencePoints& reference_points,
                                               std::span<const double> log_densities,
                                               std::span<const double> log_sizes,
                                               const KnownPeaks& known, double faintest);

/// In many dimensions, all wide samples lie far down the slopes of the peaks. This takes about
/// `samples` fresh ones, and returns those that have fallen far less than is usual for their
/// distance from the known peaks: they may lie on the slope of another.
std::vector<Lead> leads_off_the_slopes(Prober& prober, const Space& normal, const Space& own,
                                       std::uint64_t samples, std::span<const double> log_sizes,
                                       const KnownPeaks& known);

}  // namespace dicemill
