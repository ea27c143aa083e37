#pragma once

#include <functional>
#include <vector>

#include "sampler/search/peaks.hpp"

namespace dicemill {

/// A trained proposal, as a search sees it.
struct Coverage {
  /// The logarithm of its density in the unit cube, at points given as the model's values.
  std::function<std::vector<double>(const PointBlocks&)> log_densities;
  /// For each output, of its mean size.
  std::vector<double> log_sizes;
  /// In which it follows the model best.
  const Space* space = nullptr;
  /// Its Gaussians, the lightest first, if they lie along a ridge.
  std::vector<Lead> ridge = {};
};

/// Where the proposal misses a twin of this Gaussian, which is in the normal space, straight along
/// one axis. A model that squares a coordinate has such a twin at the other sign.
std::vector<Lead> leads_along_axes(Prober& prober, const Coverage& coverage, Lead part);

/// Finds the mass that a proposal hardly reaches: the tip of a thin ridge, or the neck of a funnel.
/// The proposal's own samples show no more of it than a heavy weight at its edge. So Gaussians
/// start from the leads and are fitted to just that mass, and each one found is a lead for the
/// next.
std::vector<Peak> find_gaps(Prober& prober, const Coverage& coverage, std::vector<Lead> leads,
                            ReferencePoints& reference_points);

}  // namespace dicemill
