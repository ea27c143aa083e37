#include "kernels/points.hpp"

#include "kernels/portable/philox.h"

namespace dicemill {

double choose_point(const Round& round, std::uint64_t address, std::span<double> point) {
  for (std::size_t axis = 0; axis < point.size(); axis += 2) {
    const dm_block128 bits = dm_philox(round.seed, address, DM_FIRST_AXIS_BLOCK + axis / 2);
    point[axis] = dm_open_unit(bits.low);
    if (axis + 1 < point.size()) point[axis + 1] = dm_open_unit(bits.high);
  }
  double weight = 1;
  if (round.map.bins == 0) return weight;
  const auto bins = static_cast<double>(round.map.bins);
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const auto index = static_cast<std::size_t>(point[axis] * bins);
    const dm_map_bin bin = round.map.cells[axis * round.map.bins + index];
    point[axis] = dm_through_bin(bin.intercept, bin.slope, point[axis]);
    weight *= bin.slope;
  }
  return weight;
}

}  // namespace dicemill
