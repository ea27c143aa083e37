#pragma once

#include <cstdint>
#include <vector>

#include "kernels/points.hpp"

namespace dicemill {

/// With more axes, Sobol points do as well.
constexpr std::size_t most_lattice_axes = 12;
/// In more dimensions, the weights of a transform of each higher order cost more than it gains.
constexpr std::size_t most_korobov_axes = 8, most_fourth_order_axes = 6;
/// Past this length, a lattice gains only by chance.
constexpr std::uint64_t longest_good_lattice = 1 << 20;

/// One that is best with this many points, and good with down to a quarter of them. It serves for
/// any number.
Lattice lattice_for(std::size_t axes, unsigned order, std::uint64_t length, bool has_map = false);

/// How many times sparser than uniform points its points are in the middle of the cube.
double sparseness_of(std::size_t axes, unsigned order);

/// About where on an axis its point lies that is this near to an end before the transform.
double periodised(unsigned order, double near);

/// Adds about the logarithm of its density at each of these places in the unit cube.
void add_lattice_densities(unsigned order, const PointBlocks& places,
                           std::vector<double>& log_densities);

}  // namespace dicemill
