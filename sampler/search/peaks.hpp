#pragma once

#include <functional>
#include <vector>

#include "sampler/search/climbs.hpp"
#include "sampler/search/reference_points.hpp"

namespace dicemill {

/// A part of an output's integral that lies in one place: a peak, a failure lobe or a far tail.
struct Peak {
  /// A Gaussian of about its place and size.
  Probe probe;
  std::size_t output = 0;
  /// Of the integral of the output's size over it.
  double log_mass = log_of_zero;
  /// Scouts have gone through it.
  bool was_visited = false;
  bool was_climbed = false;
};

/// Moves each lead's Gaussian to the mass that lies around it, by the cross-entropy method, and
/// returns those that came to rest apart from each other and from the `known` ones. Their last
/// samples become reference points. `discount`, if set, lowers the heights of
/// what is not to be fitted.
std::vector<Peak> fit_peaks(Prober& prober, const std::vector<Lead>& leads,
                            const std::vector<Peak>& known, ReferencePoints& reference_points,
                            const std::function<void(Looks&)>& discount = {});

}  // namespace dicemill
