#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dicemill/model.hpp"
#include "kernels/points.hpp"

namespace dicemill {

/// Along a normal link: a tail of 1e-300, and one of 1e-150, whose stretch is still a double.
constexpr double furthest_tail = 37;
constexpr double furthest_infinite_tail = 26;

/// Coordinates in which Gaussians can live: a link for each axis (kernels/portable/links.h).
class Space {
 public:
  /// Normal links on all axes. Rare events, power tails and singular ends are Gaussian there.
  static Space normal(const Model& model) { return {model, false}; }
  /// The model's own values, where an axis allows it. Peaks and ridges keep their shape there.
  static Space own(const Model& model) { return {model, true}; }

  [[nodiscard]] std::size_t axes() const { return links_.size(); }
  /// All but the fine components of paths, which come last. Those hardly matter one by one, and a
  /// fit to so many would be mostly noise. So they keep their own distribution, as draws do.
  [[nodiscard]] std::size_t steered_axes() const { return steered_axes_; }
  [[nodiscard]] const dm_link& link(std::size_t axis) const { return links_[axis]; }
  /// A mixture with these links, and no components yet.
  [[nodiscard]] Mixture links() const { return mixture_along(links_); }

  /// Keeps all samples from going past this value of an axis, on the side away from its middle.
  void put_wall(std::size_t axis, double value);

  [[nodiscard]] double along(std::size_t axis, double value) const;
  [[nodiscard]] double value_at(std::size_t axis, double along) const;

  /// Between the model's values and linked points.
  [[nodiscard]] PointBlocks linked(PointBlocks values) const;
  [[nodiscard]] PointBlocks placed(const PointBlocks& linked) const;
  /// Between the model's values and the unit cube, which is coarse at its upper ends.
  [[nodiscard]] PointBlocks in_cube(PointBlocks values) const;
  [[nodiscard]] PointBlocks from_cube(PointBlocks cube) const;

  /// For each point, the logarithm of how far the unit cube is stretched: by the axes, which is
  /// part of a sample's weight, and by the links, as dm_add_link_stretch has it.
  [[nodiscard]] std::vector<double> axis_stretches(const PointBlocks& values) const;
  [[nodiscard]] std::vector<double> link_stretches(const PointBlocks& linked) const;

  /// The logarithm of the density in the unit cube, at linked points, of a mixture along these
  /// links.
  [[nodiscard]] std::vector<double> log_densities(const Mixture& mixture,
                                                  const PointBlocks& linked) const;

 private:
  Space(const Model& model, bool is_own);

  std::vector<dm_link> links_;
  std::size_t steered_axes_;
};

/// A point's coordinates.
std::vector<double> point_of(const PointBlocks& points, std::size_t sample);

PointBlocks one_point(std::span<const double> point);

/// Adds a point after the first `count`. The rest of its block is filled with copies of no weight.
void append_point(PointBlocks& points, std::size_t count, std::span<const double> point,
                  double weight);

}  // namespace dicemill
