#include "sampler/methods/lattices.hpp"

#include <algorithm>
#include <bit>

#include "sampler/methods/lattice_table.hpp"

namespace dicemill {

static_assert(tent_lattices.front().size() == most_lattice_axes);
static_assert(2 * longest_good_lattice == 1U << (first_lattice_level + tent_lattices.size()));

Lattice lattice_for(std::size_t axes, unsigned order, std::uint64_t length, bool has_map) {
  const LatticeTable& table = has_map      ? mapped_lattices
                              : order == 0 ? tent_lattices
                                           : korobov_lattices;
  const std::size_t level = std::clamp<std::size_t>(std::bit_width(length / 2), first_lattice_level,
                                                    first_lattice_level + table.size() - 1);
  Lattice lattice{.order = order};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    // Further bits count only for longer lattices. Zeros would be the worst choice there.
    const auto further = static_cast<std::uint32_t>(dm_philox(0, level, axis).low << level);
    lattice.generator.push_back(table[level - first_lattice_level][axis] | further);
  }
  return lattice;
}

double sparseness_of(std::size_t axes, unsigned order) {
  return dm_pow(order == 0 ? 1 : order == 2 ? 2 : 2.55, static_cast<double>(axes));
}

double periodised(unsigned order, double near) {
  const double factor = order == 0 ? 1 : order == 2 ? 6 : 90;
  return std::min(factor * dm_pow(near, order + 1), near);
}

void add_lattice_densities(unsigned order, const PointBlocks& places,
                           std::vector<double>& log_densities) {
  if (order == 0) return;
  // Towards an end, the weight falls as this power of the place.
  const double power = order / (order + 1.0), log_middle = dm_log(sparseness_of(1, order));
  for (std::size_t i = 0; i < log_densities.size(); ++i) {
    for (std::size_t axis = 0; axis < places.axes; ++axis) {
      const double place = places.at(i, axis);
      log_densities[i] -= log_middle + power * dm_log(4 * place * (1 - place));
    }
  }
}

}  // namespace dicemill
