#pragma once

#include <cstddef>
#include <vector>

#include "dicemill/model.hpp"

// The `bins + 1` edges of a histogram's axis. They have the same bits on every machine, and the
// first and last are the ends of the range. If the range is too narrow, neighbours are equal.

namespace dicemill {

/// Where the ends are short decimals, each edge is the double nearest to its true value.
std::vector<double> linear_edges(Bounds range, std::size_t bins);

/// For a positive range. Edges that are round numbers, such as whole decades, are exact.
std::vector<double> log_edges(Bounds range, std::size_t bins);

}  // namespace dicemill
