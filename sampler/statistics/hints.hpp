#pragma once

#include <vector>

#include "sampler/search/probes.hpp"
#include "sampler/statistics/quantile_grid.hpp"

namespace dicemill {

/// Leads to where a pilot's samples lay beyond a grid's centre. No search could find so small a
/// region again, since its column is zero all around. `round` is the pilot's, and has one strand.
std::vector<Lead> hints_for(const QuantileGrid& grid, const std::vector<WeightedValue>& sorted,
                            const Round& round, const Space& normal);

}  // namespace dicemill
