#pragma once

#include <cstdint>
#include <vector>

#include "sampler/search/climbs.hpp"
#include "sampler/search/reference_points.hpp"

// Probes that go where uniform samples seldom do.

namespace dicemill {

/// How far the scouts go.
enum class ScoutRange {
  /// About as far as some millions of uniform samples would.
  near,
  far,
  /// For an output that has been zero everywhere else.
  furthest,
};

/// Normal distributions that are wider than the standard one, for rare events.
std::vector<Probe> wide_scouts(const Space& normal, ScoutRange range);

/// Each goes along the whole of one axis, through a peak in the normal space. In a product, the
/// other peaks lie on those lines.
std::vector<Probe> line_scouts(const Probe& peak);

/// Gaussians around the origin, at every scale from the smallest to the largest that the bounds
/// leave room for.
std::vector<Probe> scale_scouts(const Model& model, const Space& own, ScoutRange range);

/// Sends out scouts with about this many samples in all, and keeps some of those as reference
/// points.
void send_scouts(Prober& prober, const std::vector<Probe>& scouts, std::uint64_t samples,
                 ReferencePoints& reference_points);

/// A sample in the far tail of a narrow peak may be tiny beside the broad rest of the model. What
/// gives it away is its slope: the output falls, and steeply, on a small step towards the highest
/// point that is known. This is that step, as a part of the way.
constexpr double twin_step = 0x1p-20;
/// A sample is sure to be noticed if its slope, kept up all the way, would cost 256 e-folds.
constexpr double steep_loss = 256 * twin_step;

/// Returns the scouts' samples that slope away most steeply from `top`, a point of the model.
std::vector<Lead> find_slopes(Prober& prober, const std::vector<Probe>& scouts,
                              std::uint64_t samples, const std::vector<double>& top);

}  // namespace dicemill
